-- hongbao's stored data, as make.rs left it. Do not edit.

CREATE TABLE `archives` (
  `day` int(11) NOT NULL COMMENT 'N, counted from 1970',
  `first_id` bigint(20) unsigned NOT NULL,
  `last_id` bigint(20) unsigned NOT NULL,
  PRIMARY KEY (`last_id`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO archives VALUES
(20115,110338190870577280,110338190870577280);

CREATE TABLE `beacons` (
  `id` tinyint(3) unsigned NOT NULL,
  `beats` bigint(20) unsigned NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO beacons VALUES
(1,67),
(2,0),
(3,0),
(4,0);

CREATE TABLE `blocks` (
  `user` varbinary(64) NOT NULL,
  `is_blocked` tinyint(1) NOT NULL,
  `since` bigint(20) DEFAULT NULL,
  `version` bigint(20) unsigned NOT NULL,
  PRIMARY KEY (`user`),
  KEY `blocked` (`is_blocked`,`user`),
  KEY `changes` (`version`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO blocks VALUES
('mallory',1,1738076400667,2),
('trent',0,NULL,4);

CREATE TABLE `books` (
  `id` tinyint(3) unsigned NOT NULL,
  `version` bigint(20) unsigned NOT NULL,
  `events` bigint(20) unsigned NOT NULL,
  `serial` bigint(20) unsigned NOT NULL,
  `campaign_serial` bigint(20) unsigned NOT NULL,
  `deposited` bigint(20) NOT NULL COMMENT 'all deposits, less all withdrawals',
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO books VALUES
(1,62,98,31,1,999500);

CREATE TABLE `controls` (
  `id` tinyint(3) unsigned NOT NULL,
  `version` bigint(20) unsigned NOT NULL DEFAULT 0,
  `pause_lists` tinyint(1) NOT NULL DEFAULT 0,
  `pause_sends` tinyint(1) NOT NULL DEFAULT 0,
  `pause_claims` tinyint(1) NOT NULL DEFAULT 0,
  `envelope_total` bigint(20) unsigned DEFAULT NULL,
  `daily_total` bigint(20) unsigned DEFAULT NULL,
  `daily_count` int(10) unsigned DEFAULT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO controls VALUES
(1,5,1,0,0,NULL,10000000,500);

CREATE TABLE `coupon_templates` (
  `id` bigint(20) unsigned NOT NULL,
  `terms` mediumblob NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO coupon_templates VALUES
(110622964382172288,'{"valid_secs":86400,"min_spend":50,"merchants":["shop"]}'),
(110622964382172416,'{"valid_secs":3600}');

CREATE TABLE `coupons` (
  `envelope` bigint(20) unsigned NOT NULL,
  `part` tinyint(3) unsigned NOT NULL,
  `position` int(10) unsigned NOT NULL,
  `user` varbinary(64) NOT NULL,
  `template` bigint(20) unsigned NOT NULL,
  `amount` bigint(20) NOT NULL,
  `remaining` bigint(20) NOT NULL,
  `returned` bigint(20) NOT NULL,
  `expires_at` bigint(20) NOT NULL,
  `external` tinyint(1) NOT NULL,
  `due_at` bigint(20) DEFAULT NULL,
  PRIMARY KEY (`envelope`,`part`,`position`),
  KEY `held` (`user`,`due_at`,`envelope`,`part`,`position`),
  KEY `due` (`due_at`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO coupons VALUES
(110619665847289024,0,1,'dora',110622964382172288,100,0,0,1738152030299,0,1738152030299),
(110619665847289024,0,2,'dora',110622964382172288,100,20,0,1738152030314,0,1738152030314),
(110619665847289024,0,3,'dora',110622964382172288,100,100,0,1738152030326,0,1738152030326),
(110619665847289024,0,4,'dora',110622964382172288,100,100,0,1738152030339,0,1738152030339),
(110619665847289152,0,1,'emil',110622964382172416,100,0,0,1738069230439,1,NULL),
(110619665847289152,0,2,'emil',110622964382172416,100,0,20,1738069230455,1,NULL),
(110619665847289152,0,3,'emil',110622964382172416,100,0,100,1738069230463,1,NULL),
(110619665847289152,0,4,'emil',110622964382172416,100,0,100,1738069230473,1,NULL);

CREATE TABLE `daily_sends` (
  `user` varbinary(64) NOT NULL,
  `day` int(11) NOT NULL,
  `count` bigint(20) unsigned NOT NULL,
  `total` bigint(20) unsigned NOT NULL,
  PRIMARY KEY (`user`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO daily_sends VALUES
('alice',20116,30,3751);

CREATE TABLE `entries` (
  `source` bigint(20) unsigned NOT NULL,
  `user` varbinary(64) NOT NULL,
  `kind` tinyint(3) unsigned NOT NULL COMMENT '1 deposit, 2 withdrawal, 3 send, 4 claim, 5 refund, 6 redemption, 7 redemption_refund, 8 coupon_expiry',
  `attempt` int(10) unsigned NOT NULL,
  `position` int(10) unsigned NOT NULL,
  `amount` bigint(20) NOT NULL,
  `external` tinyint(1) NOT NULL,
  `at` bigint(20) NOT NULL,
  `event` bigint(20) unsigned NOT NULL,
  `reference` varbinary(255) DEFAULT NULL,
  `payment_id` varbinary(255) DEFAULT NULL,
  `coupon_template` bigint(20) unsigned DEFAULT NULL COMMENT 'the claim won a coupon, and moved no balance',
  PRIMARY KEY (`source`,`user`,`kind`,`attempt`),
  KEY `history` (`user`,`kind`,`event`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO entries VALUES
(110338190870577280,'alice',3,0,0,-100,0,1737979200093,2,NULL,NULL,NULL),
(110338190870577280,'bob',4,1,1,23,0,1737979200115,3,NULL,NULL,NULL),
(110338190870577280,'小明',4,1,2,77,0,1737979200138,4,NULL,NULL,NULL),
(110341489405460544,'alice',1,0,0,1000000,0,1737979200083,1,'bank-1',NULL,NULL),
(110619665847288000,'alice',3,0,0,-100,0,1738065600364,5,NULL,NULL,NULL),
(110619665847288000,'bob',4,1,1,16,0,1738065600373,8,NULL,NULL,NULL),
(110619665847288000,'carol',4,1,2,51,0,1738065600381,9,NULL,NULL,NULL),
(110619665847288000,'小明',4,1,3,33,0,1738065600387,10,NULL,NULL,NULL),
(110619665847288064,'alice',3,0,0,-100,0,1738065600393,6,NULL,NULL,NULL),
(110619665847288064,'bob',4,1,1,54,0,1738065600401,11,NULL,NULL,NULL),
(110619665847288128,'alice',3,0,0,-100,0,1738065600420,7,NULL,NULL,NULL),
(110619665847288128,'bob',4,1,1,33,0,1738065600432,14,NULL,NULL,NULL),
(110619665847288128,'carol',4,1,2,49,0,1738065600452,15,NULL,NULL,NULL),
(110619665847288128,'小明',4,1,3,18,0,1738065600467,16,NULL,NULL,NULL),
(110619665847288192,'alice',3,0,0,-100,0,1738065600481,12,NULL,NULL,NULL),
(110619665847288192,'bob',4,1,1,49,0,1738065600489,17,NULL,NULL,NULL),
(110619665847288256,'alice',3,0,0,-100,1,1738065600499,13,'order-1','pay-1',NULL),
(110619665847288256,'bob',4,1,1,33,1,1738065600514,19,NULL,NULL,NULL),
(110619665847288256,'carol',4,1,2,33,1,1738065600522,20,NULL,NULL,NULL),
(110619665847288256,'小明',4,1,3,34,1,1738065600539,21,NULL,NULL,NULL),
(110619665847288320,'alice',3,0,0,-100,1,1738065600553,18,'order-1','pay-2',NULL),
(110619665847288320,'bob',4,1,1,33,1,1738065600571,23,NULL,NULL,NULL),
(110619665847288384,'alice',3,0,0,-100,0,1738065600587,22,NULL,NULL,NULL),
(110619665847288384,'bob',4,1,1,80,0,1738065600594,24,NULL,NULL,NULL),
(110619665847288384,'carol',4,1,2,10,0,1738065600607,25,NULL,NULL,NULL),
(110619665847288384,'小明',4,1,3,10,0,1738065600617,26,NULL,NULL,NULL),
(110619665847288448,'alice',3,0,0,-100,0,1738065600644,27,NULL,NULL,NULL),
(110619665847288448,'bob',4,1,1,10,0,1738065600651,30,NULL,NULL,NULL),
(110619665847288512,'alice',3,0,0,-90,1,1738065600663,28,NULL,'pay-3',NULL),
(110619665847288512,'alice',5,0,0,52,1,1738065600681,32,NULL,'pay-3',NULL),
(110619665847288512,'bob',4,1,1,38,1,1738065600671,31,NULL,NULL,NULL),
(110619665847288576,'alice',3,0,0,-70,0,1738065600696,29,NULL,NULL,NULL),
(110619665847288576,'alice',5,0,0,53,0,1738076400040,91,NULL,NULL,NULL),
(110619665847288576,'bob',4,1,1,17,0,1738065600709,36,NULL,NULL,NULL),
(110619665847288640,'alice',3,0,0,-10,0,1738065600727,33,NULL,NULL,NULL),
(110619665847288704,'alice',3,0,0,-10,0,1738065600742,34,NULL,NULL,NULL),
(110619665847288832,'alice',3,0,0,-20,0,1738065600781,37,NULL,NULL,NULL),
(110619665847288833,'alice',3,0,0,-20,0,1738065600781,38,NULL,NULL,NULL),
(110619665847288833,'bob',4,1,1,2,0,1738065600940,48,NULL,NULL,NULL),
(110619665847288833,'carol',4,1,2,18,0,1738065600952,49,NULL,NULL,NULL),
(110619665847288834,'alice',3,0,0,-20,0,1738065600781,39,NULL,NULL,NULL),
(110619665847288834,'alice',5,0,0,20,0,1738065600963,50,NULL,NULL,NULL),
(110619665847288835,'alice',3,0,0,-20,0,1738065600781,40,NULL,NULL,NULL),
(110619665847288835,'bob',4,1,1,8,0,1738065600969,51,NULL,NULL,NULL),
(110619665847288836,'alice',3,0,0,-20,0,1738065600781,41,NULL,NULL,NULL),
(110619665847288837,'alice',3,0,0,-20,0,1738065600781,42,NULL,NULL,NULL),
(110619665847288838,'alice',3,0,0,-20,0,1738065600781,43,NULL,NULL,NULL),
(110619665847288839,'alice',3,0,0,-20,0,1738065600781,44,NULL,NULL,NULL),
(110619665847288840,'alice',3,0,0,-20,0,1738065600781,45,NULL,NULL,NULL),
(110619665847288841,'alice',3,0,0,-20,0,1738065600781,46,NULL,NULL,NULL),
(110619665847288896,'alice',3,0,0,-900,0,1738065630171,57,NULL,NULL,NULL),
(110619665847288896,'bob',4,1,1,8,0,1738065630183,59,NULL,NULL,NULL),
(110619665847288896,'bob',4,2,2,6,0,1738065630190,60,NULL,NULL,NULL),
(110619665847288896,'bob',4,3,3,9,0,1738065630199,61,NULL,NULL,NULL),
(110619665847288896,'bob',4,6,4,4,0,1738065630211,62,NULL,NULL,NULL),
(110619665847288896,'bob',4,10,5,14,0,1738065630224,64,NULL,NULL,NULL),
(110619665847288896,'bob',4,12,6,8,0,1738065630235,65,NULL,NULL,NULL),
(110619665847288896,'bob',4,15,7,8,0,1738065630247,66,NULL,NULL,NULL),
(110619665847288896,'bob',4,16,8,11,0,1738065630255,67,NULL,NULL,NULL),
(110619665847288896,'bob',4,20,9,10,0,1738065630266,68,NULL,NULL,NULL),
(110619665847289024,'alice',3,0,0,-400,0,1738065630284,63,NULL,NULL,NULL),
(110619665847289024,'dora',4,1,1,100,0,1738065630299,69,NULL,NULL,110622964382172288),
(110619665847289024,'dora',4,2,2,100,0,1738065630314,70,NULL,NULL,110622964382172288),
(110619665847289024,'dora',4,3,3,100,0,1738065630326,71,NULL,NULL,110622964382172288),
(110619665847289024,'dora',4,4,4,100,0,1738065630339,72,NULL,NULL,110622964382172288),
(110619665847289152,'alice',3,0,0,-400,1,1738065630428,73,NULL,'pay-4',NULL),
(110619665847289152,'alice',8,2,0,20,1,1738076400027,88,NULL,'pay-4',NULL),
(110619665847289152,'alice',8,3,0,100,1,1738076400027,89,NULL,'pay-4',NULL),
(110619665847289152,'alice',8,4,0,100,1,1738076400027,90,NULL,'pay-4',NULL),
(110619665847289152,'emil',4,1,1,100,1,1738065630439,74,NULL,NULL,110622964382172416),
(110619665847289152,'emil',4,2,2,100,1,1738065630455,75,NULL,NULL,110622964382172416),
(110619665847289152,'emil',4,3,3,100,1,1738065630463,76,NULL,NULL,110622964382172416),
(110619665847289152,'emil',4,4,4,100,1,1738065630473,77,NULL,NULL,110622964382172416),
(110619665847289600,'alice',3,0,0,-30,0,1738076400636,95,NULL,NULL,NULL),
(110619665847289664,'alice',3,0,0,-11,0,1738076400762,96,NULL,NULL,NULL),
(110619665847289728,'alice',3,0,0,-13,0,1738076400775,97,NULL,NULL,NULL),
(110619665847289792,'alice',3,0,0,-17,0,1738076400079,98,NULL,NULL,NULL),
(110621882050412608,'alice',3,0,0,-800,0,1738065600983,47,NULL,NULL,NULL),
(110621882050412608,'u16',4,1,5,39,0,1738065630141,56,NULL,NULL,NULL),
(110621882050412608,'u17',4,1,6,161,0,1738065630157,58,NULL,NULL,NULL),
(110621882050412608,'u4',4,1,1,87,0,1738065600991,52,NULL,NULL,NULL),
(110621882050412608,'u6',4,1,2,143,0,1738065630091,53,NULL,NULL,NULL),
(110621882050412608,'u7',4,1,3,96,0,1738065630108,54,NULL,NULL,NULL),
(110621882050412608,'u9',4,1,4,74,0,1738065630116,55,NULL,NULL,NULL),
(110622964382172096,'alice',2,0,0,-500,0,1738065600748,35,NULL,NULL,NULL),
(110622964382172544,'shop',6,0,0,250,0,1738065630557,78,'cart',NULL,NULL),
(110622964382172608,'shop',7,0,0,-70,0,1738065630564,79,NULL,NULL,NULL),
(110622964382172672,'shop',6,1,0,250,1,1738065630568,80,'cart',NULL,NULL),
(110622964382172736,'shop',7,1,0,-70,1,1738065630581,81,NULL,NULL,NULL);

CREATE TABLE `envelopes` (
  `id` bigint(20) unsigned NOT NULL,
  `part` tinyint(3) unsigned NOT NULL,
  `version` bigint(20) unsigned NOT NULL,
  `previous` binary(16) NOT NULL COMMENT 'the head before the last commit',
  `head` binary(16) NOT NULL,
  `remaining_amount` bigint(20) NOT NULL,
  `remaining_count` bigint(20) NOT NULL,
  `state` tinyint(3) unsigned NOT NULL COMMENT '0 open, 1 finished, 2 expired, 3 cancelled, 4 frozen, 5 in a bundle',
  `due_at` bigint(20) DEFAULT NULL,
  PRIMARY KEY (`id`,`part`),
  KEY `due` (`due_at`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci
 PARTITION BY RANGE (`id`)
(PARTITION `d20116` VALUES LESS THAN (110901140823998464) ENGINE = InnoDB,
 PARTITION `d20117` VALUES LESS THAN (111182615800709120) ENGINE = InnoDB,
 PARTITION `d20118` VALUES LESS THAN (111464090777419776) ENGINE = InnoDB,
 PARTITION `d20119` VALUES LESS THAN (111745565754130432) ENGINE = InnoDB,
 PARTITION `d20120` VALUES LESS THAN (112027040730841088) ENGINE = InnoDB,
 PARTITION `d20121` VALUES LESS THAN (112308515707551744) ENGINE = InnoDB,
 PARTITION `d20122` VALUES LESS THAN (112589990684262400) ENGINE = InnoDB,
 PARTITION `d20123` VALUES LESS THAN (112871465660973056) ENGINE = InnoDB,
 PARTITION `d20124` VALUES LESS THAN (113152940637683712) ENGINE = InnoDB,
 PARTITION `d20125` VALUES LESS THAN (113434415614394368) ENGINE = InnoDB,
 PARTITION `d20126` VALUES LESS THAN (113715890591105024) ENGINE = InnoDB,
 PARTITION `d20127` VALUES LESS THAN (113997365567815680) ENGINE = InnoDB,
 PARTITION `d20128` VALUES LESS THAN (114278840544526336) ENGINE = InnoDB,
 PARTITION `d20129` VALUES LESS THAN (114560315521236992) ENGINE = InnoDB,
 PARTITION `d20130` VALUES LESS THAN (114841790497947648) ENGINE = InnoDB,
 PARTITION `future` VALUES LESS THAN MAXVALUE ENGINE = InnoDB);
INSERT INTO envelopes VALUES
(110619665847288000,0,3,0x1512398ee65161658e330e75373fb389,0x425419dbb05e6d14e821c43e58c08857,0,0,1,NULL),
(110619665847288064,0,1,0x10700f0cd40020eecb0bc9cec78bfe6b,0xa922e89ea13f6902a67eb351ed83fc61,46,2,0,1738152000393),
(110619665847288128,0,3,0xc0964927e00e967b031c6aad8b23149a,0xf926589d64fef23b4a71135ba4dea284,0,0,1,NULL),
(110619665847288192,0,1,0xd9084fa3920f7f6b019b1f00c2cb36ba,0x5738b163378264c6a9b2c5a43f52788b,51,2,0,1738152000481),
(110619665847288256,0,3,0x1103355af232816b8f8ce02810a6bdab,0x343ba46d15e277ebd916540d5b0d32c1,0,0,1,NULL),
(110619665847288320,0,1,0xf08c2af1942d171908d788f971445fa1,0xe1fc48ee0a897c5fb320281c33d768f3,67,2,0,1738152000553),
(110619665847288384,0,3,0x73f6d7fc296729e183b18f1636238aa0,0x57b70b35591811ec00926e36d490fc40,0,0,1,NULL),
(110619665847288448,0,1,0x5f6ab73bc1e86d6825f032ff69512233,0xd00929fca2d6cd7549f1603af398ee58,90,2,0,1738152000644),
(110619665847288512,0,2,0xc83aaefd3ef25aa48ccc221830d1e04b,0xb64cdc2ec0ff8e3acc87fdadeba28f53,0,2,3,NULL),
(110619665847288576,0,2,0x9c5bbc119e5f074de174fdf8e56a2a47,0x7ee7ee9bb44d6d9302ecec6f4e1fdfd1,0,6,2,NULL),
(110619665847288640,0,0,0x00000000000000000000000000000000,0x19c136ee19d8d5e89703e5af7bcef0aa,10,1,0,1738152000727),
(110619665847288704,0,0,0x00000000000000000000000000000000,0x537e55709b311e46714302646775e2be,10,1,0,1738454400000),
(110619665847288832,0,4,0x291c0ee2914af2d81b51c9cbf2bba056,0x10f14992e06650d78ae3c2b5c676ebae,152,17,0,1738152000781),
(110619665847288833,0,0,0x00000000000000000000000000000000,0x00000000000000000000000000000000,0,0,5,NULL),
(110619665847288834,0,0,0x00000000000000000000000000000000,0x00000000000000000000000000000000,0,0,5,NULL),
(110619665847288835,0,0,0x00000000000000000000000000000000,0x00000000000000000000000000000000,0,0,5,NULL),
(110619665847288836,0,0,0x00000000000000000000000000000000,0x00000000000000000000000000000000,0,0,5,NULL),
(110619665847288837,0,0,0x00000000000000000000000000000000,0x00000000000000000000000000000000,0,0,5,NULL),
(110619665847288838,0,0,0x00000000000000000000000000000000,0x00000000000000000000000000000000,0,0,5,NULL),
(110619665847288839,0,0,0x00000000000000000000000000000000,0x00000000000000000000000000000000,0,0,5,NULL),
(110619665847288840,0,0,0x00000000000000000000000000000000,0x00000000000000000000000000000000,0,0,5,NULL),
(110619665847288841,0,0,0x00000000000000000000000000000000,0x00000000000000000000000000000000,0,0,5,NULL),
(110619665847288896,0,9,0x6f9d6cd7e95de0afe63a1a17a184337e,0x7f5bb89f10649d4c6ff1d54e1f04bc41,822,81,0,1738148400000),
(110619665847289024,0,4,0xb36e8bd06c0587a569da83c7c21878e3,0x89beccc05bee19f8e5b9e7b0ed95eaae,0,0,1,NULL),
(110619665847289152,0,4,0xb452ea49f4cdf6cb06bc444c4bbb4550,0xa2df9a9c312e62a1b43245ed3f716df4,0,0,1,NULL),
(110619665847289600,0,1,0xea978c818570a0295a117196cec55337,0xe316b94c2b0aa979d0a60856e8516070,30,1,4,NULL),
(110619665847289664,0,1,0x9ceb8cf2b65f09567b528a382334e283,0x01dcc0c1705311611b513c4694faec99,0,0,1,NULL),
(110619665847289728,0,1,0xfb4457d8ff02e79b3c631d55b4d79df1,0x947bb71405d0c1b86b3e202cede2cc02,0,0,1,NULL),
(110620765358917248,0,9,0x41f9bb3031c88ab52948647e07b6e039,0x9f27330a0b36c19ed93e3ebe6b592796,0,3,0,1738083600093),
(110620765358917312,0,1,0xa173df7044b51a520d57415ce20f53b7,0xc29465e96ff1f3386140084444b4d074,0,1,3,NULL),
(110621882050412608,0,1,0xc9fba119b82be42d768be02ea1a1163f,0x325bd9b9bb59fa8c117daebdaf50b438,200,2,0,1738152000983),
(110621882050412608,1,6,0xf384cf843ed9c508eb450dbc0b62e87b,0x6a7417cad048be3917c0e41cf070e7ae,0,0,0,1738152000983);

CREATE TABLE `envelopes_d20115` (
  `id` bigint(20) unsigned NOT NULL,
  `part` tinyint(3) unsigned NOT NULL,
  `version` bigint(20) unsigned NOT NULL,
  `previous` binary(16) NOT NULL COMMENT 'the head before the last commit',
  `head` binary(16) NOT NULL,
  `remaining_amount` bigint(20) NOT NULL,
  `remaining_count` bigint(20) NOT NULL,
  `state` tinyint(3) unsigned NOT NULL COMMENT '0 open, 1 finished, 2 expired, 3 cancelled, 4 frozen, 5 in a bundle',
  `due_at` bigint(20) DEFAULT NULL,
  PRIMARY KEY (`id`,`part`),
  KEY `due` (`due_at`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO envelopes_d20115 VALUES
(110338190870577280,0,2,0x9f36c9aa20192696bc37c6de1040b959,0x45e156fcd1346c8f6d288a79c3d4e293,0,0,1,NULL);

CREATE TABLE `events` (
  `last` bigint(20) unsigned NOT NULL,
  `first` bigint(20) unsigned NOT NULL,
  `at` bigint(20) NOT NULL,
  `body` mediumblob NOT NULL,
  PRIMARY KEY (`last`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO events VALUES
(1,1,1737979200083,'[{"e":{"k":"deposit","s":"110341489405460544","u":"alice","a":1000000,"t":1737979200083,"n":0,"p":0,"r":"bank-1"}}]'),
(2,2,1737979200093,'[{"e":{"k":"send","s":"110338190870577280","u":"alice","a":-100,"t":1737979200093,"n":0,"p":0}}]'),
(4,3,1737979200191,'[{"e":{"k":"claim","s":"110338190870577280","u":"bob","a":23,"t":1737979200115,"n":1,"p":1}},{"e":{"k":"claim","s":"110338190870577280","u":"小明","a":77,"t":1737979200138,"n":1,"p":2}}]'),
(5,5,1738065600364,'[{"e":{"k":"send","s":"110619665847288000","u":"alice","a":-100,"t":1738065600364,"n":0,"p":0}}]'),
(6,6,1738065600393,'[{"e":{"k":"send","s":"110619665847288064","u":"alice","a":-100,"t":1738065600393,"n":0,"p":0}}]'),
(7,7,1738065600420,'[{"e":{"k":"send","s":"110619665847288128","u":"alice","a":-100,"t":1738065600420,"n":0,"p":0}}]'),
(11,8,1738065600438,'[{"e":{"k":"claim","s":"110619665847288000","u":"bob","a":16,"t":1738065600373,"n":1,"p":1}},{"e":{"k":"claim","s":"110619665847288000","u":"carol","a":51,"t":1738065600381,"n":1,"p":2}},{"e":{"k":"claim","s":"110619665847288000","u":"小明","a":33,"t":1738065600387,"n":1,"p":3}},{"e":{"k":"claim","s":"110619665847288064","u":"bob","a":54,"t":1738065600401,"n":1,"p":1}}]'),
(12,12,1738065600481,'[{"e":{"k":"send","s":"110619665847288192","u":"alice","a":-100,"t":1738065600481,"n":0,"p":0}}]'),
(13,13,1738065600499,'[{"e":{"k":"send","s":"110619665847288256","u":"alice","a":-100,"t":1738065600499,"n":0,"p":0,"x":true,"r":"order-1","y":"pay-1"}}]'),
(17,14,1738065600504,'[{"e":{"k":"claim","s":"110619665847288128","u":"bob","a":33,"t":1738065600432,"n":1,"p":1}},{"e":{"k":"claim","s":"110619665847288128","u":"carol","a":49,"t":1738065600452,"n":1,"p":2}},{"e":{"k":"claim","s":"110619665847288128","u":"小明","a":18,"t":1738065600467,"n":1,"p":3}},{"e":{"k":"claim","s":"110619665847288192","u":"bob","a":49,"t":1738065600489,"n":1,"p":1}}]'),
(18,18,1738065600553,'[{"e":{"k":"send","s":"110619665847288320","u":"alice","a":-100,"t":1738065600553,"n":0,"p":0,"x":true,"r":"order-1","y":"pay-2"}}]'),
(21,19,1738065600566,'[{"e":{"k":"claim","s":"110619665847288256","u":"bob","a":33,"t":1738065600514,"n":1,"p":1,"x":true}},{"e":{"k":"claim","s":"110619665847288256","u":"carol","a":33,"t":1738065600522,"n":1,"p":2,"x":true}},{"e":{"k":"claim","s":"110619665847288256","u":"小明","a":34,"t":1738065600539,"n":1,"p":3,"x":true}}]'),
(22,22,1738065600587,'[{"e":{"k":"send","s":"110619665847288384","u":"alice","a":-100,"t":1738065600587,"n":0,"p":0}}]'),
(26,23,1738065600637,'[{"e":{"k":"claim","s":"110619665847288320","u":"bob","a":33,"t":1738065600571,"n":1,"p":1,"x":true}},{"e":{"k":"claim","s":"110619665847288384","u":"bob","a":80,"t":1738065600594,"n":1,"p":1}},{"e":{"k":"claim","s":"110619665847288384","u":"carol","a":10,"t":1738065600607,"n":1,"p":2}},{"e":{"k":"claim","s":"110619665847288384","u":"小明","a":10,"t":1738065600617,"n":1,"p":3}}]'),
(27,27,1738065600644,'[{"e":{"k":"send","s":"110619665847288448","u":"alice","a":-100,"t":1738065600644,"n":0,"p":0}}]'),
(28,28,1738065600663,'[{"e":{"k":"send","s":"110619665847288512","u":"alice","a":-90,"t":1738065600663,"n":0,"p":0,"x":true,"y":"pay-3"}}]'),
(29,29,1738065600696,'[{"e":{"k":"send","s":"110619665847288576","u":"alice","a":-70,"t":1738065600696,"n":0,"p":0}}]'),
(32,30,1738065600703,'[{"e":{"k":"claim","s":"110619665847288448","u":"bob","a":10,"t":1738065600651,"n":1,"p":1}},{"e":{"k":"claim","s":"110619665847288512","u":"bob","a":38,"t":1738065600671,"n":1,"p":1,"x":true}},{"e":{"k":"refund","s":"110619665847288512","u":"alice","a":52,"t":1738065600681,"n":0,"p":0,"x":true,"y":"pay-3"}}]'),
(33,33,1738065600727,'[{"e":{"k":"send","s":"110619665847288640","u":"alice","a":-10,"t":1738065600727,"n":0,"p":0}}]'),
(34,34,1738065600742,'[{"e":{"k":"send","s":"110619665847288704","u":"alice","a":-10,"t":1738065600742,"n":0,"p":0}}]'),
(35,35,1738065600748,'[{"e":{"k":"withdrawal","s":"110622964382172096","u":"alice","a":-500,"t":1738065600748,"n":0,"p":0}}]'),
(36,36,1738065600766,'[{"e":{"k":"claim","s":"110619665847288576","u":"bob","a":17,"t":1738065600709,"n":1,"p":1}}]'),
(46,37,1738065600781,'[{"e":{"k":"send","s":"110619665847288832","u":"alice","a":-20,"t":1738065600781,"n":0,"p":0}},{"e":{"k":"send","s":"110619665847288833","u":"alice","a":-20,"t":1738065600781,"n":0,"p":0}},{"e":{"k":"send","s":"110619665847288834","u":"alice","a":-20,"t":1738065600781,"n":0,"p":0}},{"e":{"k":"send","s":"110619665847288835","u":"alice","a":-20,"t":1738065600781,"n":0,"p":0}},{"e":{"k":"send","s":"110619665847288836","u":"alice","a":-20,"t":1738065600781,"n":0,"p":0}},{"e":{"k":"send","s":"110619665847288837","u":"alice","a":-20,"t":1738065600781,"n":0,"p":0}},{"e":{"k":"send","s":"110619665847288838","u":"alice","a":-20,"t":1738065600781,"n":0,"p":0}},{"e":{"k":"send","s":"110619665847288839","u":"alice","a":-20,"t":1738065600781,"n":0,"p":0}},{"e":{"k":"send","s":"110619665847288840","u":"alice","a":-20,"t":1738065600781,"n":0,"p":0}},{"e":{"k":"send","s":"110619665847288841","u":"alice","a":-20,"t":1738065600781,"n":0,"p":0}}]'),
(47,47,1738065600983,'[{"e":{"k":"send","s":"110621882050412608","u":"alice","a":-800,"t":1738065600983,"n":0,"p":0}}]'),
(51,48,1738065601004,'[{"e":{"k":"claim","s":"110619665847288833","u":"bob","a":2,"t":1738065600940,"n":1,"p":1}},{"e":{"k":"claim","s":"110619665847288833","u":"carol","a":18,"t":1738065600952,"n":1,"p":2}},{"e":{"k":"refund","s":"110619665847288834","u":"alice","a":20,"t":1738065600963,"n":0,"p":0}},{"e":{"k":"claim","s":"110619665847288835","u":"bob","a":8,"t":1738065600969,"n":1,"p":1}}]'),
(52,52,1738065630023,'[{"e":{"k":"claim","s":"110621882050412608","u":"u4","a":87,"t":1738065600991,"n":1,"p":1}}]'),
(56,53,1738065630163,'[{"e":{"k":"claim","s":"110621882050412608","u":"u6","a":143,"t":1738065630091,"n":1,"p":2}},{"e":{"k":"claim","s":"110621882050412608","u":"u7","a":96,"t":1738065630108,"n":1,"p":3}},{"e":{"k":"claim","s":"110621882050412608","u":"u9","a":74,"t":1738065630116,"n":1,"p":4}},{"e":{"k":"claim","s":"110621882050412608","u":"u16","a":39,"t":1738065630141,"n":1,"p":5}}]'),
(57,57,1738065630171,'[{"e":{"k":"send","s":"110619665847288896","u":"alice","a":-900,"t":1738065630171,"n":0,"p":0}}]'),
(62,58,1738065630227,'[{"e":{"k":"claim","s":"110621882050412608","u":"u17","a":161,"t":1738065630157,"n":1,"p":6}},{"e":{"k":"claim","s":"110619665847288896","u":"bob","a":8,"t":1738065630183,"n":1,"p":1}},{"e":{"k":"claim","s":"110619665847288896","u":"bob","a":6,"t":1738065630190,"n":2,"p":2}},{"e":{"k":"claim","s":"110619665847288896","u":"bob","a":9,"t":1738065630199,"n":3,"p":3}},{"e":{"k":"claim","s":"110619665847288896","u":"bob","a":4,"t":1738065630211,"n":6,"p":4}}]'),
(63,63,1738065630284,'[{"e":{"k":"send","s":"110619665847289024","u":"alice","a":-400,"t":1738065630284,"n":0,"p":0}}]'),
(68,64,1738065630285,'[{"e":{"k":"claim","s":"110619665847288896","u":"bob","a":14,"t":1738065630224,"n":10,"p":5}},{"e":{"k":"claim","s":"110619665847288896","u":"bob","a":8,"t":1738065630235,"n":12,"p":6}},{"e":{"k":"claim","s":"110619665847288896","u":"bob","a":8,"t":1738065630247,"n":15,"p":7}},{"e":{"k":"claim","s":"110619665847288896","u":"bob","a":11,"t":1738065630255,"n":16,"p":8}},{"e":{"k":"claim","s":"110619665847288896","u":"bob","a":10,"t":1738065630266,"n":20,"p":9}}]'),
(71,69,1738065630347,'[{"e":{"k":"claim","s":"110619665847289024","u":"dora","a":100,"t":1738065630299,"n":1,"p":1,"c":"110622964382172288"}},{"e":{"k":"claim","s":"110619665847289024","u":"dora","a":100,"t":1738065630314,"n":2,"p":2,"c":"110622964382172288"}},{"e":{"k":"claim","s":"110619665847289024","u":"dora","a":100,"t":1738065630326,"n":3,"p":3,"c":"110622964382172288"}}]'),
(72,72,1738065630411,'[{"e":{"k":"claim","s":"110619665847289024","u":"dora","a":100,"t":1738065630339,"n":4,"p":4,"c":"110622964382172288"}}]'),
(73,73,1738065630428,'[{"e":{"k":"send","s":"110619665847289152","u":"alice","a":-400,"t":1738065630428,"n":0,"p":0,"x":true,"y":"pay-4"}}]'),
(76,74,1738065630475,'[{"e":{"k":"claim","s":"110619665847289152","u":"emil","a":100,"t":1738065630439,"n":1,"p":1,"x":true,"c":"110622964382172416"}},{"e":{"k":"claim","s":"110619665847289152","u":"emil","a":100,"t":1738065630455,"n":2,"p":2,"x":true,"c":"110622964382172416"}},{"e":{"k":"claim","s":"110619665847289152","u":"emil","a":100,"t":1738065630463,"n":3,"p":3,"x":true,"c":"110622964382172416"}}]'),
(77,77,1738065630541,'[{"e":{"k":"claim","s":"110619665847289152","u":"emil","a":100,"t":1738065630473,"n":4,"p":4,"x":true,"c":"110622964382172416"}}]'),
(78,78,1738065630557,'[{"e":{"k":"redemption","s":"110622964382172544","u":"shop","a":250,"t":1738065630557,"n":0,"p":0,"r":"cart"}}]'),
(79,79,1738065630564,'[{"e":{"k":"redemption_refund","s":"110622964382172608","u":"shop","a":-70,"t":1738065630564,"n":0,"p":0}}]'),
(80,80,1738065630568,'[{"e":{"k":"redemption","s":"110622964382172672","u":"shop","a":250,"t":1738065630568,"n":1,"p":0,"x":true,"r":"cart"}}]'),
(81,81,1738065630581,'[{"e":{"k":"redemption_refund","s":"110622964382172736","u":"shop","a":-70,"t":1738065630581,"n":1,"p":0,"x":true}}]'),
(87,82,1738065630655,'[{"s":{"s":"110620765358917248","n":1,"k":"order_held","o":[1,"bob",1,"bob"],"t":1738065630597,"h":3600000}},{"s":{"s":"110620765358917248","n":2,"k":"order_confirmed","o":[1,"bob",1,"bob"],"t":1738065630604}},{"s":{"s":"110620765358917248","n":3,"k":"order_held","o":[2,"carol",1,"carol"],"t":1738065630611,"h":3600000}},{"s":{"s":"110620765358917248","n":4,"k":"order_cancelled","o":[2,"carol",1,"carol"],"t":1738065630618}},{"s":{"s":"110620765358917248","n":5,"k":"order_held","o":[3,"dora",1,"dora"],"t":1738065630620,"h":3600000}},{"s":{"s":"110620765358917248","n":6,"k":"order_extended","o":[3,"dora",1,"dora"],"t":1738065630625,"h":3600000}}]'),
(90,88,1738076400027,'[{"e":{"k":"coupon_expiry","s":"110619665847289152","u":"alice","a":20,"t":1738076400027,"n":2,"p":0,"x":true,"y":"pay-4"}},{"e":{"k":"coupon_expiry","s":"110619665847289152","u":"alice","a":100,"t":1738076400027,"n":3,"p":0,"x":true,"y":"pay-4"}},{"e":{"k":"coupon_expiry","s":"110619665847289152","u":"alice","a":100,"t":1738076400027,"n":4,"p":0,"x":true,"y":"pay-4"}}]'),
(94,91,1738076400113,'[{"e":{"k":"refund","s":"110619665847288576","u":"alice","a":53,"t":1738076400040,"n":0,"p":0}},{"s":{"s":"110620765358917248","n":7,"k":"order_expired","o":[3,"dora",1,"dora"],"t":1738076400054}},{"s":{"s":"110620765358917248","n":8,"k":"order_held","o":[4,"emil",1,"emil"],"t":1738076400084,"h":3600000}},{"s":{"s":"110620765358917248","n":9,"k":"order_extended","o":[4,"emil",1,"emil"],"t":1738076400093,"h":7200000}}]'),
(95,95,1738076400636,'[{"e":{"k":"send","s":"110619665847289600","u":"alice","a":-30,"t":1738076400636,"n":0,"p":0}}]'),
(96,96,1738076400762,'[{"e":{"k":"send","s":"110619665847289664","u":"alice","a":-11,"t":1738076400762,"n":0,"p":0}}]'),
(97,97,1738076400775,'[{"e":{"k":"send","s":"110619665847289728","u":"alice","a":-13,"t":1738076400775,"n":0,"p":0}}]'),
(98,98,1738076400079,'[{"e":{"k":"send","s":"110619665847289792","u":"alice","a":-17,"t":1738076400079,"n":0,"p":0}}]');

CREATE TABLE `flows` (
  `size_ms` bigint(20) NOT NULL,
  `starts_at` bigint(20) NOT NULL,
  `funded` decimal(36,0) NOT NULL,
  `claimed` decimal(36,0) NOT NULL,
  `refunded` decimal(36,0) NOT NULL,
  PRIMARY KEY (`size_ms`,`starts_at`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO flows VALUES
(1,1737979200093,100,0,0),
(1,1737979200115,0,23,0),
(1,1737979200138,0,77,0),
(1,1738065600364,100,0,0),
(1,1738065600373,0,16,0),
(1,1738065600381,0,51,0),
(1,1738065600387,0,33,0),
(1,1738065600393,100,0,0),
(1,1738065600401,0,54,0),
(1,1738065600420,100,0,0),
(1,1738065600432,0,33,0),
(1,1738065600452,0,49,0),
(1,1738065600467,0,18,0),
(1,1738065600481,100,0,0),
(1,1738065600489,0,49,0),
(1,1738065600499,100,0,0),
(1,1738065600514,0,33,0),
(1,1738065600522,0,33,0),
(1,1738065600539,0,34,0),
(1,1738065600553,100,0,0),
(1,1738065600571,0,33,0),
(1,1738065600587,100,0,0),
(1,1738065600594,0,80,0),
(1,1738065600607,0,10,0),
(1,1738065600617,0,10,0),
(1,1738065600644,100,0,0),
(1,1738065600651,0,10,0),
(1,1738065600663,90,0,0),
(1,1738065600671,0,38,0),
(1,1738065600681,0,0,52),
(1,1738065600696,70,0,0),
(1,1738065600709,0,17,0),
(1,1738065600727,10,0,0),
(1,1738065600742,10,0,0),
(1,1738065600781,200,0,0),
(1,1738065600940,0,2,0),
(1,1738065600952,0,18,0),
(1,1738065600963,0,0,20),
(1,1738065600969,0,8,0),
(1,1738065600983,800,0,0),
(1,1738065600991,0,87,0),
(1,1738065630091,0,143,0),
(1,1738065630108,0,96,0),
(1,1738065630116,0,74,0),
(1,1738065630141,0,39,0),
(1,1738065630157,0,161,0),
(1,1738065630171,900,0,0),
(1,1738065630183,0,8,0),
(1,1738065630190,0,6,0),
(1,1738065630199,0,9,0),
(1,1738065630211,0,4,0),
(1,1738065630224,0,14,0),
(1,1738065630235,0,8,0),
(1,1738065630247,0,8,0),
(1,1738065630255,0,11,0),
(1,1738065630266,0,10,0),
(1,1738065630284,400,0,0),
(1,1738065630299,0,100,0),
(1,1738065630314,0,100,0),
(1,1738065630326,0,100,0),
(1,1738065630339,0,100,0),
(1,1738065630428,400,0,0),
(1,1738065630439,0,100,0),
(1,1738065630455,0,100,0),
(1,1738065630463,0,100,0),
(1,1738065630473,0,100,0),
(1,1738076400040,0,0,53),
(1,1738076400079,17,0,0),
(1,1738076400636,30,0,0),
(1,1738076400762,11,0,0),
(1,1738076400775,13,0,0),
(1000,1737979200000,100,100,0),
(1000,1738065600000,1980,716,72),
(1000,1738065630000,1700,1391,0),
(1000,1738076400000,71,0,53),
(1000000,1737979000000,100,100,0),
(1000000,1738065000000,3680,2107,72),
(1000000,1738076000000,71,0,53),
(1000000000,1737000000000,100,100,0),
(1000000000,1738000000000,3751,2107,125);

CREATE TABLE `meta` (
  `name` varbinary(64) NOT NULL,
  `value` varbinary(255) NOT NULL,
  PRIMARY KEY (`name`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO meta VALUES
('currency','CNY'),
('exponent','2'),
('format','1'),
('id','bda267bc4df7ea979390fefa8bc660a1'),
('key 1142934764',''),
('key 3437220708',''),
('ledger','bda267bc4df7ea979390fefa8bc660a1'),
('money','real'),
('set','0'),
('set 0','bda267bc4df7ea979390fefa8bc660a1');

CREATE TABLE `orders` (
  `idempotency_key` varbinary(255) NOT NULL,
  `fingerprint` binary(16) NOT NULL,
  `status` smallint(5) unsigned NOT NULL,
  `answer` mediumblob NOT NULL,
  `id` bigint(20) unsigned DEFAULT NULL,
  `payment_id` varbinary(255) DEFAULT NULL,
  `placement` bigint(20) unsigned DEFAULT NULL,
  `number` bigint(20) unsigned NOT NULL AUTO_INCREMENT,
  PRIMARY KEY (`number`),
  UNIQUE KEY `by_key` (`idempotency_key`),
  UNIQUE KEY `payment` (`payment_id`)
) ENGINE=InnoDB AUTO_INCREMENT=43 DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO orders VALUES
('call-0',0x9d6ab0071cb987e820e9d16058a1fdd1,201,'{"id":"110341489405460544","balance":1000000}',110341489405460544,NULL,NULL,1),
('call-1',0xd7b664a3a18daaeb1d0bea7a62fb02d6,201,'{"id":"110338190870577280","token":"iQygZg0JKm07_LUbQyxPJg","sender":"alice","total":100,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-27T12:00:00.093Z","starts_at":"2025-01-27T12:00:00.093Z","ttl_secs":86400,"expires_at":"2025-01-28T12:00:00.093Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110338190870577280,NULL,2,2),
('call-4',0xc763c226483c32cddeeaf40e21602667,201,'{"id":"110619665847288000","token":"FPzbo9N3oBGnasu3V2LDkw","sender":"alice","total":100,"count":3,"split":"lucky","min_share":5,"max_share":60,"greeting":"🧧 ''\\\\</script>","created_at":"2025-01-28T12:00:00.364Z","starts_at":"2025-01-28T12:00:00.364Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.364Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288000,NULL,4,3),
('call-8',0xc763c226483c32cddeeaf40e21602667,201,'{"id":"110619665847288064","token":"LD9LyJjVEDHI1fSlzImjIw","sender":"alice","total":100,"count":3,"split":"lucky","min_share":5,"max_share":60,"greeting":"🧧 ''\\\\</script>","created_at":"2025-01-28T12:00:00.393Z","starts_at":"2025-01-28T12:00:00.393Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.393Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288064,NULL,5,4),
('call-10',0xc06a90bef8efdf79f14082fc4557b353,201,'{"id":"110619665847288128","token":"GAY1te-_9GkMRL5Wzr8H8A","sender":"alice","total":100,"count":3,"split":"fair","min_share":1,"created_at":"2025-01-28T12:00:00.420Z","starts_at":"2025-01-28T12:00:00.420Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.420Z","recipients":["bob","carol","小明"],"parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288128,NULL,6,5),
('call-14',0xc06a90bef8efdf79f14082fc4557b353,201,'{"id":"110619665847288192","token":"uAY6tZKEj4u0YJjgGd2-dg","sender":"alice","total":100,"count":3,"split":"fair","min_share":1,"created_at":"2025-01-28T12:00:00.481Z","starts_at":"2025-01-28T12:00:00.481Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.481Z","recipients":["bob","carol","小明"],"parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288192,NULL,8,6),
('call-16',0xeef0358d9fa6d03bba05564ac10c722d,201,'{"id":"110619665847288256","token":"PrFpkBSiLR9XG-_Obb3-sg","sender":"alice","total":100,"count":3,"split":"equal","min_share":1,"created_at":"2025-01-28T12:00:00.499Z","starts_at":"2025-01-28T12:00:00.499Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.499Z","payment_id":"pay-1","reference":"order-1","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288256,'pay-1',9,7),
('call-20',0x5ca5bef22a5660fea9f6a21a66d20836,201,'{"id":"110619665847288320","token":"-ZrBhznKQft3Of2Wo5OPXw","sender":"alice","total":100,"count":3,"split":"equal","min_share":1,"created_at":"2025-01-28T12:00:00.553Z","starts_at":"2025-01-28T12:00:00.553Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.553Z","payment_id":"pay-2","reference":"order-1","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288320,'pay-2',11,8),
('call-22',0xc59aaad1f51488dd860603f34ac72b74,201,'{"id":"110619665847288384","token":"RA_XXy5cMGlfBNecsUnxPQ","sender":"alice","total":100,"count":3,"split":"prizes","min_share":1,"prizes":[{"amount":80,"count":1},{"amount":10,"count":2}],"created_at":"2025-01-28T12:00:00.587Z","starts_at":"2025-01-28T12:00:00.587Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.587Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288384,NULL,13,9),
('call-26',0xc59aaad1f51488dd860603f34ac72b74,201,'{"id":"110619665847288448","token":"o43w7ygv84mlsrOdBB1yfA","sender":"alice","total":100,"count":3,"split":"prizes","min_share":1,"prizes":[{"amount":80,"count":1},{"amount":10,"count":2}],"created_at":"2025-01-28T12:00:00.644Z","starts_at":"2025-01-28T12:00:00.644Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.644Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288448,NULL,15,10),
('call-28',0x86f371348bada30a74b76d817e5d3246,201,'{"id":"110619665847288512","token":"-91ubmZ6whQR5xSaPmKwCg","sender":"alice","total":90,"count":3,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.663Z","starts_at":"2025-01-28T12:00:00.663Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.663Z","payment_id":"pay-3","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288512,'pay-3',16,11),
('call-30',0xe7820efa8d24db8f350664863ba9e34a,201,'{"id":"110619665847288576","token":"CKQrLXKAOMNHhQ9KqwiChA","sender":"alice","total":70,"count":7,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.696Z","starts_at":"2025-01-28T12:00:00.696Z","ttl_secs":3600,"expires_at":"2025-01-28T13:00:00.696Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288576,NULL,17,12),
('call-32',0xcffdbf5bc392d40c9398bd52de3b5063,201,'{"id":"110619665847288640","token":"N6B1ns3b2SkiZaryIGT7qA","sender":"alice","total":10,"count":1,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.727Z","starts_at":"2025-01-28T12:00:00.727Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.727Z","group":"family","parts":1,"attempts":1,"max_wins":1,"locked":true,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288640,NULL,19,13),
('call-33',0xd0f680905c90d0d01dddcfedeb1d66ac,201,'{"id":"110619665847288704","token":"4ebDfAJXQDuWTlphtYFvpA","sender":"alice","total":10,"count":1,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.742Z","starts_at":"2025-02-01T00:00:00.000Z","ttl_secs":86400,"expires_at":"2025-02-02T00:00:00.000Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"scheduled","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288704,NULL,20,14),
('call-34',0xe7867d0ece48ab04d6f27c5218529fcf,201,'{"id":"110622964382172096","balance":998710}',110622964382172096,NULL,NULL,15),
('call-35',0x70b67346de830d00180ec7fba194427e,409,'{"type":"urn:hongbao:insufficient_funds","title":"the balance is too small","status":409,"code":"insufficient_funds","detail":"the balance is 0, and this needs 5"}',NULL,NULL,NULL,16),
('together-0',0x4f4cb09effd8505674f1be202d8c942c,201,'{"id":"110619665847288832","token":"eGhLGXt3pO8NsIlRiSn17w","sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.781Z","starts_at":"2025-01-28T12:00:00.781Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.781Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288832,NULL,24,17),
('together-1',0x4f4cb09effd8505674f1be202d8c942c,201,'{"id":"110619665847288833","token":"2BsRBm80vrraD7dCLkXKIQ","sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.781Z","starts_at":"2025-01-28T12:00:00.781Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.781Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288833,NULL,24,18),
('together-2',0x4f4cb09effd8505674f1be202d8c942c,201,'{"id":"110619665847288834","token":"eiVttEkpb-GzOixZlKEWtw","sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.781Z","starts_at":"2025-01-28T12:00:00.781Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.781Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288834,NULL,24,19),
('together-3',0x4f4cb09effd8505674f1be202d8c942c,201,'{"id":"110619665847288835","token":"Ezwu6cNUl1caVP-dzuZAnA","sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.781Z","starts_at":"2025-01-28T12:00:00.781Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.781Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288835,NULL,24,20),
('together-4',0x4f4cb09effd8505674f1be202d8c942c,201,'{"id":"110619665847288836","token":"c5BIDYxcM0GuNRjikUbUZA","sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.781Z","starts_at":"2025-01-28T12:00:00.781Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.781Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288836,NULL,24,21),
('together-5',0x4f4cb09effd8505674f1be202d8c942c,201,'{"id":"110619665847288837","token":"2XzwRyZRukku_fjKX4Y0tg","sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.781Z","starts_at":"2025-01-28T12:00:00.781Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.781Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288837,NULL,24,22),
('together-6',0x4f4cb09effd8505674f1be202d8c942c,201,'{"id":"110619665847288838","token":"pUwHTtTHBN93QvcH3WaOEw","sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.781Z","starts_at":"2025-01-28T12:00:00.781Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.781Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288838,NULL,24,23),
('together-7',0x4f4cb09effd8505674f1be202d8c942c,201,'{"id":"110619665847288839","token":"MsdSQnWnmB0XWV-5GJoEMg","sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.781Z","starts_at":"2025-01-28T12:00:00.781Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.781Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288839,NULL,24,24),
('together-8',0x4f4cb09effd8505674f1be202d8c942c,201,'{"id":"110619665847288840","token":"quf9-XixttxxZt8CvM65dg","sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.781Z","starts_at":"2025-01-28T12:00:00.781Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.781Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288840,NULL,24,25),
('together-9',0x4f4cb09effd8505674f1be202d8c942c,201,'{"id":"110619665847288841","token":"GQ1-veKaTOfikgJ9ccq4mg","sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.781Z","starts_at":"2025-01-28T12:00:00.781Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.781Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288841,NULL,24,26),
('call-49',0x7c19af82f0ab804c13d964124c1a7b1c,201,'{"id":"110621882050412608","token":"piC26dQjTfXxcHjZv7O37Q","sender":"alice","total":800,"count":8,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.983Z","starts_at":"2025-01-28T12:00:00.983Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.983Z","parts":2,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110621882050412608,NULL,35,27),
('call-56',0x6e54c24e2d08ceb9159b63e6b3999b81,201,'{"id":"110619665847288896","token":"rgEA9pOuoqxX0Wh1Do-Ihw","sender":"alice","total":900,"count":90,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:30.171Z","starts_at":"2025-01-28T11:00:00.000Z","ttl_secs":86400,"expires_at":"2025-01-29T11:00:00.000Z","parts":1,"attempts":20,"max_wins":20,"win_rate":0.5,"release_per_sec":1000000,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288896,NULL,39,28),
('call-57',0xbd1ab4db8275dd62c777ecc874f96eff,201,'{"id":"110622964382172288","valid_secs":86400,"min_spend":50,"merchants":["shop"]}',110622964382172288,NULL,NULL,29),
('call-59',0x408e92351176f806d79127037b2d5df8,201,'{"id":"110619665847289024","token":"u_JYxAK7qCb4Ui-fHioYnA","sender":"alice","total":400,"count":4,"split":"equal","min_share":1,"created_at":"2025-01-28T12:00:30.284Z","starts_at":"2025-01-28T12:00:30.284Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:30.284Z","parts":1,"attempts":4,"max_wins":4,"coupon_template":"110622964382172288","locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847289024,NULL,42,30),
('call-64',0xf08ccce0a6a9c6f448f793a1728c51b9,201,'{"id":"110622964382172416","valid_secs":3600}',110622964382172416,NULL,NULL,31),
('call-66',0xe67eecf11705d502f28e11f3f51432a8,201,'{"id":"110619665847289152","token":"iiQzeZTJuTwPb_-0jj5FIQ","sender":"alice","total":400,"count":4,"split":"equal","min_share":1,"created_at":"2025-01-28T12:00:30.428Z","starts_at":"2025-01-28T12:00:30.428Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:30.428Z","payment_id":"pay-4","parts":1,"attempts":4,"max_wins":4,"coupon_template":"110622964382172416","locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847289152,'pay-4',47,32),
('call-71',0xfd9e2bfff540d908b4b8af66c15ec5a0,201,'{"id":"110622964382172544","user":"dora","merchant":"shop","amount":250,"covered":250,"due":0,"coupons":[{"id":"110619665847289024-1","amount":100},{"id":"110619665847289024-2","amount":100},{"id":"110619665847289024-3","amount":50}],"refunded":0,"reference":"cart","at":"2025-01-28T12:00:30.557Z"}',110622964382172544,NULL,NULL,33),
('call-72',0x2461a724156af5c2e68cb91be03ee351,201,'{"id":"110622964382172608","redemption":"110622964382172544","amount":70,"cash":0,"coupons":[{"id":"110619665847289024-3","amount":50},{"id":"110619665847289024-2","amount":20}],"expired":0}',110622964382172608,NULL,NULL,34),
('call-73',0x36c45fb98f231e8cc4406cc41b5a032c,201,'{"id":"110622964382172672","user":"emil","merchant":"shop","amount":250,"covered":250,"due":0,"coupons":[{"id":"110619665847289152-1","amount":100},{"id":"110619665847289152-2","amount":100},{"id":"110619665847289152-3","amount":50}],"refunded":0,"reference":"cart","at":"2025-01-28T12:00:30.568Z"}',110622964382172672,NULL,NULL,35),
('call-74',0xacd39893c4580baf5d3fd25f286356df,201,'{"id":"110622964382172736","redemption":"110622964382172672","amount":70,"cash":0,"coupons":[{"id":"110619665847289152-3","amount":50},{"id":"110619665847289152-2","amount":20}],"expired":0}',110622964382172736,NULL,NULL,36),
('call-75',0xf4fe61bec0b3872609ac3e8d920be3b4,201,'{"id":"110620765358917248","token":"NHDZjpFmZ-gpBsQCei_hCQ","stock":5,"per_user_limit":1,"created_at":"2025-01-28T12:00:30.588Z","starts_at":"2025-01-28T12:00:30.588Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:30.588Z","hold_secs":3600,"reference":"sku","state":"open","available":5,"held":0,"sold":0}',110620765358917248,NULL,54,37),
('call-79',0x04915e857a2777fbd0f9aecf24767b58,201,'{"id":"110620765358917312","token":"1xIEWWKf4ZxIKcm8bAwCow","stock":1,"per_user_limit":1,"created_at":"2025-01-28T12:00:30.629Z","starts_at":"2025-01-28T12:00:30.629Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:30.629Z","hold_secs":900,"state":"open","available":1,"held":0,"sold":0}',110620765358917312,NULL,55,38),
('call-101',0xb454362157f3acf3c856c29b4aa8ff52,201,'{"id":"110619665847289600","token":"-tzwhk1C_H8j88E94tdSyg","sender":"alice","total":30,"count":1,"split":"lucky","min_share":1,"created_at":"2025-01-28T15:00:00.636Z","starts_at":"2025-01-28T15:00:00.636Z","ttl_secs":86400,"expires_at":"2025-01-29T15:00:00.636Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847289600,NULL,59,39),
('call-107',0x2b2a58eb7223d454d7930534d234d6c6,201,'{"id":"110619665847289664","token":"pHDo3iSmRfdM0qvo6ABmhg","sender":"alice","total":11,"count":1,"split":"lucky","min_share":1,"created_at":"2025-01-28T15:00:00.762Z","starts_at":"2025-01-28T15:00:00.762Z","ttl_secs":86400,"expires_at":"2025-01-29T15:00:00.762Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847289664,NULL,60,40),
('call-108',0x37e5e6346a9b19e65fb5680d485f8990,201,'{"id":"110619665847289728","token":"ZVzzq3dRpbA4X_ihPacNOw","sender":"alice","total":13,"count":1,"split":"lucky","min_share":1,"created_at":"2025-01-28T15:00:00.775Z","starts_at":"2025-01-28T15:00:00.775Z","ttl_secs":86400,"expires_at":"2025-01-29T15:00:00.775Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847289728,NULL,61,41),
('unplaced',0xa4ab7d8defb1fe0707e23a4c0e41f7f0,201,'{"id":"110619665847289792","token":"sN7hA7W7_WOjDNkIuNScNg","sender":"alice","total":17,"count":1,"split":"lucky","min_share":1,"created_at":"2025-01-28T15:00:00.079Z","starts_at":"2025-01-28T15:00:00.079Z","ttl_secs":86400,"expires_at":"2025-01-29T15:00:00.079Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847289792,NULL,62,42);

CREATE TABLE `outbox` (
  `id` bigint(20) unsigned NOT NULL AUTO_INCREMENT,
  `at` bigint(20) NOT NULL,
  `entries` int(10) unsigned NOT NULL,
  `pages` mediumtext CHARACTER SET utf8mb4 COLLATE utf8mb4_general_ci NOT NULL,
  PRIMARY KEY (`id`),
  KEY `oldest` (`at`,`entries`)
) ENGINE=InnoDB AUTO_INCREMENT=64 DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO outbox VALUES
(63,1738076400883,1,'[[110619665847289728,0,1]]');

CREATE TABLE `pages` (
  `id` bigint(20) unsigned NOT NULL,
  `part` tinyint(3) unsigned NOT NULL,
  `version` bigint(20) unsigned NOT NULL,
  `format` tinyint(3) unsigned NOT NULL,
  `key_id` int(10) unsigned NOT NULL,
  `previous` binary(16) NOT NULL,
  `mac` binary(16) NOT NULL,
  `body` mediumblob NOT NULL,
  PRIMARY KEY (`id`,`part`,`version`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci
 PARTITION BY RANGE (`id`)
(PARTITION `d20116` VALUES LESS THAN (110901140823998464) ENGINE = InnoDB,
 PARTITION `d20117` VALUES LESS THAN (111182615800709120) ENGINE = InnoDB,
 PARTITION `d20118` VALUES LESS THAN (111464090777419776) ENGINE = InnoDB,
 PARTITION `d20119` VALUES LESS THAN (111745565754130432) ENGINE = InnoDB,
 PARTITION `d20120` VALUES LESS THAN (112027040730841088) ENGINE = InnoDB,
 PARTITION `d20121` VALUES LESS THAN (112308515707551744) ENGINE = InnoDB,
 PARTITION `d20122` VALUES LESS THAN (112589990684262400) ENGINE = InnoDB,
 PARTITION `d20123` VALUES LESS THAN (112871465660973056) ENGINE = InnoDB,
 PARTITION `d20124` VALUES LESS THAN (113152940637683712) ENGINE = InnoDB,
 PARTITION `d20125` VALUES LESS THAN (113434415614394368) ENGINE = InnoDB,
 PARTITION `d20126` VALUES LESS THAN (113715890591105024) ENGINE = InnoDB,
 PARTITION `d20127` VALUES LESS THAN (113997365567815680) ENGINE = InnoDB,
 PARTITION `d20128` VALUES LESS THAN (114278840544526336) ENGINE = InnoDB,
 PARTITION `d20129` VALUES LESS THAN (114560315521236992) ENGINE = InnoDB,
 PARTITION `d20130` VALUES LESS THAN (114841790497947648) ENGINE = InnoDB,
 PARTITION `future` VALUES LESS THAN MAXVALUE ENGINE = InnoDB);
INSERT INTO pages VALUES
(110619665847288000,0,0,1,1142934764,0x00000000000000000000000000000000,0xba8c9e131037c474647774ab1a6e00f7,'[{"envelope":{"terms":{"sender":"alice","total":100,"count":3,"split":"lucky","min_share":5,"max_share":60,"greeting":"🧧 ''\\\\</script>","created_at":"2025-01-28T12:00:00.364Z","starts_at":"2025-01-28T12:00:00.364Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.364Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":100,"count":3}}}]'),
(110619665847288000,0,1,1,1142934764,0xba8c9e131037c474647774ab1a6e00f7,0x7f657fc849435eef1f2c7b7357cadb78,'[{"claims":{"at":1738065600373,"first":1,"shares":[["bob",16,1]]}}]'),
(110619665847288000,0,2,1,1142934764,0x7f657fc849435eef1f2c7b7357cadb78,0x1512398ee65161658e330e75373fb389,'[{"claims":{"at":1738065600381,"first":2,"shares":[["carol",51,1]]}}]'),
(110619665847288000,0,3,1,1142934764,0x1512398ee65161658e330e75373fb389,0x425419dbb05e6d14e821c43e58c08857,'[{"claims":{"at":1738065600387,"first":3,"shares":[["小明",33,1]]}}]'),
(110619665847288064,0,0,1,1142934764,0x00000000000000000000000000000000,0x10700f0cd40020eecb0bc9cec78bfe6b,'[{"envelope":{"terms":{"sender":"alice","total":100,"count":3,"split":"lucky","min_share":5,"max_share":60,"greeting":"🧧 ''\\\\</script>","created_at":"2025-01-28T12:00:00.393Z","starts_at":"2025-01-28T12:00:00.393Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.393Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":100,"count":3}}}]'),
(110619665847288064,0,1,1,1142934764,0x10700f0cd40020eecb0bc9cec78bfe6b,0xa922e89ea13f6902a67eb351ed83fc61,'[{"claims":{"at":1738065600401,"first":1,"shares":[["bob",54,1]]}}]'),
(110619665847288128,0,0,1,1142934764,0x00000000000000000000000000000000,0xb84d88a48085ee307b3519187ebd22a9,'[{"envelope":{"terms":{"sender":"alice","total":100,"count":3,"split":"fair","min_share":1,"created_at":"2025-01-28T12:00:00.420Z","starts_at":"2025-01-28T12:00:00.420Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.420Z","recipients":["bob","carol","小明"],"parts":1,"attempts":1,"max_wins":1},"pool":{"amount":100,"count":3}}}]'),
(110619665847288128,0,1,1,1142934764,0xb84d88a48085ee307b3519187ebd22a9,0x1f066374f889ae5bc26751e749533212,'[{"claims":{"at":1738065600432,"first":1,"shares":[["bob",33,1]]}}]'),
(110619665847288128,0,2,1,1142934764,0x1f066374f889ae5bc26751e749533212,0xc0964927e00e967b031c6aad8b23149a,'[{"claims":{"at":1738065600452,"first":2,"shares":[["carol",49,1]]}}]'),
(110619665847288128,0,3,1,1142934764,0xc0964927e00e967b031c6aad8b23149a,0xf926589d64fef23b4a71135ba4dea284,'[{"claims":{"at":1738065600467,"first":3,"shares":[["小明",18,1]]}}]'),
(110619665847288192,0,0,1,1142934764,0x00000000000000000000000000000000,0xd9084fa3920f7f6b019b1f00c2cb36ba,'[{"envelope":{"terms":{"sender":"alice","total":100,"count":3,"split":"fair","min_share":1,"created_at":"2025-01-28T12:00:00.481Z","starts_at":"2025-01-28T12:00:00.481Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.481Z","recipients":["bob","carol","小明"],"parts":1,"attempts":1,"max_wins":1},"pool":{"amount":100,"count":3}}}]'),
(110619665847288192,0,1,1,1142934764,0xd9084fa3920f7f6b019b1f00c2cb36ba,0x5738b163378264c6a9b2c5a43f52788b,'[{"claims":{"at":1738065600489,"first":1,"shares":[["bob",49,1]]}}]'),
(110619665847288256,0,0,1,1142934764,0x00000000000000000000000000000000,0xe65b6330eb9a83b2186a01b823271b69,'[{"envelope":{"terms":{"sender":"alice","total":100,"count":3,"split":"equal","min_share":1,"created_at":"2025-01-28T12:00:00.499Z","starts_at":"2025-01-28T12:00:00.499Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.499Z","payment_id":"pay-1","reference":"order-1","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":100,"count":3}}}]'),
(110619665847288256,0,1,1,1142934764,0xe65b6330eb9a83b2186a01b823271b69,0x1efeb31ac03a054eac78cf04a1eebcf1,'[{"claims":{"at":1738065600514,"first":1,"external":true,"shares":[["bob",33,1]]}}]'),
(110619665847288256,0,2,1,1142934764,0x1efeb31ac03a054eac78cf04a1eebcf1,0x1103355af232816b8f8ce02810a6bdab,'[{"claims":{"at":1738065600522,"first":2,"external":true,"shares":[["carol",33,1]]}}]'),
(110619665847288256,0,3,1,1142934764,0x1103355af232816b8f8ce02810a6bdab,0x343ba46d15e277ebd916540d5b0d32c1,'[{"claims":{"at":1738065600539,"first":3,"external":true,"shares":[["小明",34,1]]}}]'),
(110619665847288320,0,0,1,1142934764,0x00000000000000000000000000000000,0xf08c2af1942d171908d788f971445fa1,'[{"envelope":{"terms":{"sender":"alice","total":100,"count":3,"split":"equal","min_share":1,"created_at":"2025-01-28T12:00:00.553Z","starts_at":"2025-01-28T12:00:00.553Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.553Z","payment_id":"pay-2","reference":"order-1","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":100,"count":3}}}]'),
(110619665847288320,0,1,1,1142934764,0xf08c2af1942d171908d788f971445fa1,0xe1fc48ee0a897c5fb320281c33d768f3,'[{"claims":{"at":1738065600571,"first":1,"external":true,"shares":[["bob",33,1]]}}]'),
(110619665847288384,0,0,1,1142934764,0x00000000000000000000000000000000,0x1c696f2ca01a7c6ab82eeb3ca1674100,'[{"envelope":{"terms":{"sender":"alice","total":100,"count":3,"split":"prizes","min_share":1,"prizes":[{"amount":80,"count":1},{"amount":10,"count":2}],"created_at":"2025-01-28T12:00:00.587Z","starts_at":"2025-01-28T12:00:00.587Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.587Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":100,"count":3,"tiers":[1,2]}}}]'),
(110619665847288384,0,1,1,1142934764,0x1c696f2ca01a7c6ab82eeb3ca1674100,0x82573f7f1032fae38894ab8a928b3934,'[{"claims":{"at":1738065600594,"first":1,"shares":[["bob",80,1]]}}]'),
(110619665847288384,0,2,1,1142934764,0x82573f7f1032fae38894ab8a928b3934,0x73f6d7fc296729e183b18f1636238aa0,'[{"claims":{"at":1738065600607,"first":2,"shares":[["carol",10,1]]}}]'),
(110619665847288384,0,3,1,1142934764,0x73f6d7fc296729e183b18f1636238aa0,0x57b70b35591811ec00926e36d490fc40,'[{"claims":{"at":1738065600617,"first":3,"shares":[["小明",10,1]]}}]'),
(110619665847288448,0,0,1,1142934764,0x00000000000000000000000000000000,0x5f6ab73bc1e86d6825f032ff69512233,'[{"envelope":{"terms":{"sender":"alice","total":100,"count":3,"split":"prizes","min_share":1,"prizes":[{"amount":80,"count":1},{"amount":10,"count":2}],"created_at":"2025-01-28T12:00:00.644Z","starts_at":"2025-01-28T12:00:00.644Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.644Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":100,"count":3,"tiers":[1,2]}}}]'),
(110619665847288448,0,1,1,1142934764,0x5f6ab73bc1e86d6825f032ff69512233,0xd00929fca2d6cd7549f1603af398ee58,'[{"claims":{"at":1738065600651,"first":1,"shares":[["bob",10,1]]}}]'),
(110619665847288512,0,0,1,1142934764,0x00000000000000000000000000000000,0xd4790dd2c891e4dca0602f2f6ee6ee95,'[{"envelope":{"terms":{"sender":"alice","total":90,"count":3,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.663Z","starts_at":"2025-01-28T12:00:00.663Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.663Z","payment_id":"pay-3","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":90,"count":3}}}]'),
(110619665847288512,0,1,1,1142934764,0xd4790dd2c891e4dca0602f2f6ee6ee95,0xc83aaefd3ef25aa48ccc221830d1e04b,'[{"claims":{"at":1738065600671,"first":1,"external":true,"shares":[["bob",38,1]]}}]'),
(110619665847288512,0,2,1,1142934764,0xc83aaefd3ef25aa48ccc221830d1e04b,0xb64cdc2ec0ff8e3acc87fdadeba28f53,'[{"close":"cancelled"},{"refund":{"at":1738065600681,"sender":"alice","amount":52,"payment_id":"pay-3"}}]'),
(110619665847288576,0,0,1,1142934764,0x00000000000000000000000000000000,0x1bb5e38f98f30db5d82e0fe56dbc2b5a,'[{"envelope":{"terms":{"sender":"alice","total":70,"count":7,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.696Z","starts_at":"2025-01-28T12:00:00.696Z","ttl_secs":3600,"expires_at":"2025-01-28T13:00:00.696Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":70,"count":7}}}]'),
(110619665847288576,0,1,1,1142934764,0x1bb5e38f98f30db5d82e0fe56dbc2b5a,0x9c5bbc119e5f074de174fdf8e56a2a47,'[{"claims":{"at":1738065600709,"first":1,"shares":[["bob",17,1]]}}]'),
(110619665847288576,0,2,1,1142934764,0x9c5bbc119e5f074de174fdf8e56a2a47,0x7ee7ee9bb44d6d9302ecec6f4e1fdfd1,'[{"close":"expired"},{"refund":{"at":1738076400040,"sender":"alice","amount":53}}]'),
(110619665847288640,0,0,1,1142934764,0x00000000000000000000000000000000,0x19c136ee19d8d5e89703e5af7bcef0aa,'[{"envelope":{"terms":{"sender":"alice","total":10,"count":1,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.727Z","starts_at":"2025-01-28T12:00:00.727Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.727Z","group":"family","lock":"cde776e572140c9cd83260a688f4309e","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":10,"count":1}}}]'),
(110619665847288704,0,0,1,1142934764,0x00000000000000000000000000000000,0x537e55709b311e46714302646775e2be,'[{"envelope":{"terms":{"sender":"alice","total":10,"count":1,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.742Z","starts_at":"2025-02-01T00:00:00.000Z","ttl_secs":86400,"expires_at":"2025-02-02T00:00:00.000Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":10,"count":1}}}]'),
(110619665847288832,0,0,1,1142934764,0x00000000000000000000000000000000,0x74cc827fbf4e3793e964d5fcbd25c1c2,'[{"seated":[0,{"envelope":{"terms":{"sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.781Z","starts_at":"2025-01-28T12:00:00.781Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.781Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":20,"count":2}}}]},{"seated":[1,{"envelope":{"terms":{"sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.781Z","starts_at":"2025-01-28T12:00:00.781Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.781Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":20,"count":2}}}]},{"seated":[2,{"envelope":{"terms":{"sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.781Z","starts_at":"2025-01-28T12:00:00.781Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.781Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":20,"count":2}}}]},{"seated":[3,{"envelope":{"terms":{"sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.781Z","starts_at":"2025-01-28T12:00:00.781Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.781Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":20,"count":2}}}]},{"seated":[4,{"envelope":{"terms":{"sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.781Z","starts_at":"2025-01-28T12:00:00.781Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.781Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":20,"count":2}}}]},{"seated":[5,{"envelope":{"terms":{"sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.781Z","starts_at":"2025-01-28T12:00:00.781Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.781Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":20,"count":2}}}]},{"seated":[6,{"envelope":{"terms":{"sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.781Z","starts_at":"2025-01-28T12:00:00.781Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.781Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":20,"count":2}}}]},{"seated":[7,{"envelope":{"terms":{"sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.781Z","starts_at":"2025-01-28T12:00:00.781Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.781Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":20,"count":2}}}]},{"seated":[8,{"envelope":{"terms":{"sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.781Z","starts_at":"2025-01-28T12:00:00.781Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.781Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":20,"count":2}}}]},{"seated":[9,{"envelope":{"terms":{"sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.781Z","starts_at":"2025-01-28T12:00:00.781Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.781Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":20,"count":2}}}]}]'),
(110619665847288832,0,1,1,1142934764,0x74cc827fbf4e3793e964d5fcbd25c1c2,0xc1eeaea66b1d2e6b8121f57c1409e097,'[{"seated":[1,{"claims":{"at":1738065600940,"first":1,"shares":[["bob",2,1]]}}]}]'),
(110619665847288832,0,2,1,1142934764,0xc1eeaea66b1d2e6b8121f57c1409e097,0x8bf40e599346f30d354bd690306ca33f,'[{"seated":[1,{"claims":{"at":1738065600952,"first":2,"shares":[["carol",18,1]]}}]}]'),
(110619665847288832,0,3,1,1142934764,0x8bf40e599346f30d354bd690306ca33f,0x291c0ee2914af2d81b51c9cbf2bba056,'[{"seated":[2,{"close":"cancelled"}]},{"seated":[2,{"refund":{"at":1738065600963,"sender":"alice","amount":20}}]}]'),
(110619665847288832,0,4,1,1142934764,0x291c0ee2914af2d81b51c9cbf2bba056,0x10f14992e06650d78ae3c2b5c676ebae,'[{"seated":[3,{"claims":{"at":1738065600969,"first":1,"shares":[["bob",8,1]]}}]}]'),
(110619665847288896,0,0,1,1142934764,0x00000000000000000000000000000000,0x699cc065456cc94d9a0b0e7cbd9cf452,'[{"envelope":{"terms":{"sender":"alice","total":900,"count":90,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:30.171Z","starts_at":"2025-01-28T11:00:00.000Z","ttl_secs":86400,"expires_at":"2025-01-29T11:00:00.000Z","parts":1,"attempts":20,"max_wins":20,"win_rate":0.5,"release_per_sec":1000000},"pool":{"amount":900,"count":90}}}]'),
(110619665847288896,0,1,1,1142934764,0x699cc065456cc94d9a0b0e7cbd9cf452,0xbac68d9e3c7103daec95f8873282af46,'[{"claims":{"at":1738065630183,"first":1,"shares":[["bob",8,1]]}}]'),
(110619665847288896,0,2,1,1142934764,0xbac68d9e3c7103daec95f8873282af46,0x1281c0b32fbd38ee44b02a0a3f136a41,'[{"claims":{"at":1738065630190,"first":2,"shares":[["bob",6,2]]}}]'),
(110619665847288896,0,3,1,1142934764,0x1281c0b32fbd38ee44b02a0a3f136a41,0x67995e0f58c3af3aa1fc287b4e702c9c,'[{"claims":{"at":1738065630199,"first":3,"shares":[["bob",9,3]]}}]'),
(110619665847288896,0,4,1,1142934764,0x67995e0f58c3af3aa1fc287b4e702c9c,0x801b7369acdc4689e840e7fbe1e87fc1,'[{"claims":{"at":1738065630211,"first":4,"shares":[["bob",4,6]]}}]'),
(110619665847288896,0,5,1,1142934764,0x801b7369acdc4689e840e7fbe1e87fc1,0x8125d874c2ed9a7dde62e9c7abc57f3e,'[{"claims":{"at":1738065630224,"first":5,"shares":[["bob",14,10]]}}]'),
(110619665847288896,0,6,1,1142934764,0x8125d874c2ed9a7dde62e9c7abc57f3e,0xcfa29b8cc5eb798e5702c3934e3f0d3b,'[{"claims":{"at":1738065630235,"first":6,"shares":[["bob",8,12]]}}]'),
(110619665847288896,0,7,1,1142934764,0xcfa29b8cc5eb798e5702c3934e3f0d3b,0x6c8bb9d9f6c352fa97a7d1a9479696e9,'[{"claims":{"at":1738065630247,"first":7,"shares":[["bob",8,15]]}}]'),
(110619665847288896,0,8,1,1142934764,0x6c8bb9d9f6c352fa97a7d1a9479696e9,0x6f9d6cd7e95de0afe63a1a17a184337e,'[{"claims":{"at":1738065630255,"first":8,"shares":[["bob",11,16]]}}]'),
(110619665847288896,0,9,1,1142934764,0x6f9d6cd7e95de0afe63a1a17a184337e,0x7f5bb89f10649d4c6ff1d54e1f04bc41,'[{"claims":{"at":1738065630266,"first":9,"shares":[["bob",10,20]]}}]'),
(110619665847289024,0,0,1,1142934764,0x00000000000000000000000000000000,0x41f59f1809037463235012503be47583,'[{"envelope":{"terms":{"sender":"alice","total":400,"count":4,"split":"equal","min_share":1,"created_at":"2025-01-28T12:00:30.284Z","starts_at":"2025-01-28T12:00:30.284Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:30.284Z","parts":1,"attempts":4,"max_wins":4,"coupon_template":"110622964382172288"},"pool":{"amount":400,"count":4}}}]'),
(110619665847289024,0,1,1,1142934764,0x41f59f1809037463235012503be47583,0xcd2f11f17402687765adceff2cad47da,'[{"claims":{"at":1738065630299,"first":1,"coupon":"110622964382172288","shares":[["dora",100,1]]}}]'),
(110619665847289024,0,2,1,1142934764,0xcd2f11f17402687765adceff2cad47da,0x7ac6f63e3558a541f2e1291642b576c6,'[{"claims":{"at":1738065630314,"first":2,"coupon":"110622964382172288","shares":[["dora",100,2]]}}]'),
(110619665847289024,0,3,1,1142934764,0x7ac6f63e3558a541f2e1291642b576c6,0xb36e8bd06c0587a569da83c7c21878e3,'[{"claims":{"at":1738065630326,"first":3,"coupon":"110622964382172288","shares":[["dora",100,3]]}}]'),
(110619665847289024,0,4,1,1142934764,0xb36e8bd06c0587a569da83c7c21878e3,0x89beccc05bee19f8e5b9e7b0ed95eaae,'[{"claims":{"at":1738065630339,"first":4,"coupon":"110622964382172288","shares":[["dora",100,4]]}}]'),
(110619665847289152,0,0,1,1142934764,0x00000000000000000000000000000000,0x246a6da64fef7f6e244870b7a4bed4d1,'[{"envelope":{"terms":{"sender":"alice","total":400,"count":4,"split":"equal","min_share":1,"created_at":"2025-01-28T12:00:30.428Z","starts_at":"2025-01-28T12:00:30.428Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:30.428Z","payment_id":"pay-4","parts":1,"attempts":4,"max_wins":4,"coupon_template":"110622964382172416"},"pool":{"amount":400,"count":4}}}]'),
(110619665847289152,0,1,1,1142934764,0x246a6da64fef7f6e244870b7a4bed4d1,0xd52bb8f8d0db9072ebe33947c85bece5,'[{"claims":{"at":1738065630439,"first":1,"external":true,"coupon":"110622964382172416","shares":[["emil",100,1]]}}]'),
(110619665847289152,0,2,1,1142934764,0xd52bb8f8d0db9072ebe33947c85bece5,0x05c98b2964682b00aeac0952b29a1a1c,'[{"claims":{"at":1738065630455,"first":2,"external":true,"coupon":"110622964382172416","shares":[["emil",100,2]]}}]'),
(110619665847289152,0,3,1,1142934764,0x05c98b2964682b00aeac0952b29a1a1c,0xb452ea49f4cdf6cb06bc444c4bbb4550,'[{"claims":{"at":1738065630463,"first":3,"external":true,"coupon":"110622964382172416","shares":[["emil",100,3]]}}]'),
(110619665847289152,0,4,1,1142934764,0xb452ea49f4cdf6cb06bc444c4bbb4550,0xa2df9a9c312e62a1b43245ed3f716df4,'[{"claims":{"at":1738065630473,"first":4,"external":true,"coupon":"110622964382172416","shares":[["emil",100,4]]}}]'),
(110619665847289600,0,0,1,1142934764,0x00000000000000000000000000000000,0xea978c818570a0295a117196cec55337,'[{"envelope":{"terms":{"sender":"alice","total":30,"count":1,"split":"lucky","min_share":1,"created_at":"2025-01-28T15:00:00.636Z","starts_at":"2025-01-28T15:00:00.636Z","ttl_secs":86400,"expires_at":"2025-01-29T15:00:00.636Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":30,"count":1}}}]'),
(110619665847289600,0,1,1,1142934764,0xea978c818570a0295a117196cec55337,0xe316b94c2b0aa979d0a60856e8516070,'[{"frozen":true}]'),
(110619665847289664,0,0,1,1142934764,0x00000000000000000000000000000000,0x9ceb8cf2b65f09567b528a382334e283,'[{"envelope":{"terms":{"sender":"alice","total":11,"count":1,"split":"lucky","min_share":1,"created_at":"2025-01-28T15:00:00.762Z","starts_at":"2025-01-28T15:00:00.762Z","ttl_secs":86400,"expires_at":"2025-01-29T15:00:00.762Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":11,"count":1}}}]'),
(110619665847289664,0,1,1,1142934764,0x9ceb8cf2b65f09567b528a382334e283,0x01dcc0c1705311611b513c4694faec99,'[{"claims":{"at":1738076400797,"first":1,"shares":[["patient",11,1]]}}]'),
(110619665847289728,0,0,1,1142934764,0x00000000000000000000000000000000,0xfb4457d8ff02e79b3c631d55b4d79df1,'[{"envelope":{"terms":{"sender":"alice","total":13,"count":1,"split":"lucky","min_share":1,"created_at":"2025-01-28T15:00:00.775Z","starts_at":"2025-01-28T15:00:00.775Z","ttl_secs":86400,"expires_at":"2025-01-29T15:00:00.775Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":13,"count":1}}}]'),
(110619665847289728,0,1,1,1142934764,0xfb4457d8ff02e79b3c631d55b4d79df1,0x947bb71405d0c1b86b3e202cede2cc02,'[{"claims":{"at":1738076400883,"first":1,"shares":[["patient",13,1]]}}]'),
(110620765358917248,0,0,1,1142934764,0x00000000000000000000000000000000,0x6748fd36ee492e410a9b5e08c74d3d35,'[{"sale":{"stock":5,"per_user_limit":1,"created_at":"2025-01-28T12:00:30.588Z","starts_at":"2025-01-28T12:00:30.588Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:30.588Z","hold_secs":3600,"reference":"sku"}}]'),
(110620765358917248,0,1,1,1142934764,0x6748fd36ee492e410a9b5e08c74d3d35,0x1082de363d483d6b70e802c02c604602,'[{"holds":{"at":1738065630597,"sequence":1,"first":1,"hold_secs":3600,"orders":[["bob",1,12192238057576749057,"bob"]]}}]'),
(110620765358917248,0,2,1,1142934764,0x1082de363d483d6b70e802c02c604602,0xb579f17e5c01dcaf5775d5758b87226e,'[{"steps":{"at":1738065630604,"sequence":2,"step":"order_confirmed","orders":[[1,"bob",1,"bob"]]}}]'),
(110620765358917248,0,3,1,1142934764,0xb579f17e5c01dcaf5775d5758b87226e,0x2c8d8768d809e470439ef3178dbb3084,'[{"holds":{"at":1738065630611,"sequence":3,"first":2,"hold_secs":3600,"orders":[["carol",1,15341280722822780142,"carol"]]}}]'),
(110620765358917248,0,4,1,1142934764,0x2c8d8768d809e470439ef3178dbb3084,0xd90677a98cb579533c9ff6372b41944f,'[{"steps":{"at":1738065630618,"sequence":4,"step":"order_cancelled","orders":[[2,"carol",1,"carol"]]}}]'),
(110620765358917248,0,5,1,1142934764,0xd90677a98cb579533c9ff6372b41944f,0xe10f47092ce63ebe9e9a45802e0c1b09,'[{"holds":{"at":1738065630620,"sequence":5,"first":3,"hold_secs":3600,"orders":[["dora",1,7808533509321192333,"dora"]]}}]'),
(110620765358917248,0,6,1,1142934764,0xe10f47092ce63ebe9e9a45802e0c1b09,0xf9e6d4a6000a3a9661e1b0f4db21eba3,'[{"steps":{"at":1738065630625,"sequence":6,"step":"order_extended","expires_at":"2025-01-28T13:00:30.625Z","orders":[[3,"dora",1,"dora"]]}}]'),
(110620765358917248,0,7,1,1142934764,0xf9e6d4a6000a3a9661e1b0f4db21eba3,0x53d8c814a08f74af39340392acb666d3,'[{"steps":{"at":1738076400054,"sequence":7,"step":"order_expired","orders":[[3,"dora",1,"dora"]]}}]'),
(110620765358917248,0,8,1,1142934764,0x53d8c814a08f74af39340392acb666d3,0x41f9bb3031c88ab52948647e07b6e039,'[{"holds":{"at":1738076400084,"sequence":8,"first":4,"hold_secs":3600,"orders":[["emil",1,1133839527854115028,"emil"]]}}]'),
(110620765358917248,0,9,1,1142934764,0x41f9bb3031c88ab52948647e07b6e039,0x9f27330a0b36c19ed93e3ebe6b592796,'[{"steps":{"at":1738076400093,"sequence":9,"step":"order_extended","expires_at":"2025-01-28T17:00:00.093Z","orders":[[4,"emil",1,"emil"]]}}]'),
(110620765358917312,0,0,1,1142934764,0x00000000000000000000000000000000,0xa173df7044b51a520d57415ce20f53b7,'[{"sale":{"stock":1,"per_user_limit":1,"created_at":"2025-01-28T12:00:30.629Z","starts_at":"2025-01-28T12:00:30.629Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:30.629Z","hold_secs":900}}]'),
(110620765358917312,0,1,1,1142934764,0xa173df7044b51a520d57415ce20f53b7,0xc29465e96ff1f3386140084444b4d074,'[{"close":"cancelled"}]'),
(110621882050412608,0,0,1,1142934764,0x00000000000000000000000000000000,0xc9fba119b82be42d768be02ea1a1163f,'[{"envelope":{"terms":{"sender":"alice","total":800,"count":8,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.983Z","starts_at":"2025-01-28T12:00:00.983Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.983Z","parts":2,"attempts":1,"max_wins":1},"pool":{"amount":400,"count":4}}}]'),
(110621882050412608,0,1,1,1142934764,0xc9fba119b82be42d768be02ea1a1163f,0x325bd9b9bb59fa8c117daebdaf50b438,'[{"give":{"to":1,"pool":{"amount":200,"count":2}}}]'),
(110621882050412608,1,0,1,1142934764,0x00000000000000000000000000000000,0x336bdeeca76f8ee44632bfa53a7215d9,'[{"envelope":{"terms":{"sender":"alice","total":800,"count":8,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.983Z","starts_at":"2025-01-28T12:00:00.983Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.983Z","parts":2,"attempts":1,"max_wins":1},"pool":{"amount":400,"count":4}}}]'),
(110621882050412608,1,1,1,1142934764,0x336bdeeca76f8ee44632bfa53a7215d9,0xcb6db6935f0e4d7145db78f9496a6790,'[{"claims":{"at":1738065600991,"first":1,"shares":[["u4",87,1]]}}]'),
(110621882050412608,1,2,1,1142934764,0xcb6db6935f0e4d7145db78f9496a6790,0x52627a656b797f33a5bbed8af94f2ac7,'[{"claims":{"at":1738065630091,"first":2,"shares":[["u6",143,1]]}}]'),
(110621882050412608,1,3,1,1142934764,0x52627a656b797f33a5bbed8af94f2ac7,0x9e8d92c95d2a4da50a772787772eccdf,'[{"claims":{"at":1738065630108,"first":3,"shares":[["u7",96,1]]}}]'),
(110621882050412608,1,4,1,1142934764,0x9e8d92c95d2a4da50a772787772eccdf,0xc3e37e0316756f95279db5772854c698,'[{"claims":{"at":1738065630116,"first":4,"shares":[["u9",74,1]]}}]'),
(110621882050412608,1,5,1,1142934764,0xc3e37e0316756f95279db5772854c698,0xf384cf843ed9c508eb450dbc0b62e87b,'[{"take":{"from":0,"pool":{"amount":200,"count":2}}},{"claims":{"at":1738065630141,"first":5,"shares":[["u16",39,1]]}}]'),
(110621882050412608,1,6,1,1142934764,0xf384cf843ed9c508eb450dbc0b62e87b,0x6a7417cad048be3917c0e41cf070e7ae,'[{"claims":{"at":1738065630157,"first":6,"shares":[["u17",161,1]]}}]');

CREATE TABLE `pages_d20115` (
  `id` bigint(20) unsigned NOT NULL,
  `part` tinyint(3) unsigned NOT NULL,
  `version` bigint(20) unsigned NOT NULL,
  `format` tinyint(3) unsigned NOT NULL,
  `key_id` int(10) unsigned NOT NULL,
  `previous` binary(16) NOT NULL,
  `mac` binary(16) NOT NULL,
  `body` mediumblob NOT NULL,
  PRIMARY KEY (`id`,`part`,`version`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO pages_d20115 VALUES
(110338190870577280,0,0,1,3437220708,0x00000000000000000000000000000000,0xf308a75dd619c94dc4570e2e74ac323b,'[{"envelope":{"terms":{"sender":"alice","total":100,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-27T12:00:00.093Z","starts_at":"2025-01-27T12:00:00.093Z","ttl_secs":86400,"expires_at":"2025-01-28T12:00:00.093Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":100,"count":2}}}]'),
(110338190870577280,0,1,1,3437220708,0xf308a75dd619c94dc4570e2e74ac323b,0x9f36c9aa20192696bc37c6de1040b959,'[{"claims":{"at":1737979200115,"first":1,"shares":[["bob",23,1]]}}]'),
(110338190870577280,0,2,1,3437220708,0x9f36c9aa20192696bc37c6de1040b959,0x45e156fcd1346c8f6d288a79c3d4e293,'[{"claims":{"at":1737979200138,"first":2,"shares":[["小明",77,1]]}}]');

CREATE TABLE `placements` (
  `id` bigint(20) unsigned NOT NULL,
  `at` bigint(20) NOT NULL,
  `pages` longblob NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO placements VALUES
(62,1738076400079,'[[110619665847289792,1,1142934764,8836026001283763728231699652976276064,[{"envelope":{"terms":{"sender":"alice","total":17,"count":1,"split":"lucky","min_share":1,"created_at":"2025-01-28T15:00:00.079Z","starts_at":"2025-01-28T15:00:00.079Z","ttl_secs":86400,"expires_at":"2025-01-29T15:00:00.079Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":17,"count":1}}}]]]');

CREATE TABLE `published` (
  `sale` bigint(20) unsigned NOT NULL,
  `first` bigint(20) unsigned NOT NULL,
  `last` bigint(20) unsigned NOT NULL,
  PRIMARY KEY (`sale`,`first`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO published VALUES
(110620765358917248,1,9);

CREATE TABLE `redemptions` (
  `id` bigint(20) unsigned NOT NULL,
  `user` varbinary(64) NOT NULL,
  `merchant` varbinary(64) NOT NULL,
  `amount` bigint(20) NOT NULL,
  `covered` bigint(20) NOT NULL,
  `refunded` bigint(20) NOT NULL,
  `coupons` mediumblob NOT NULL,
  `reference` varbinary(255) DEFAULT NULL,
  `at` bigint(20) NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO redemptions VALUES
(110622964382172544,'dora','shop',250,250,70,'[{"id":"110619665847289024-1","amount":100},{"id":"110619665847289024-2","amount":100},{"id":"110619665847289024-3","amount":50}]','cart',1738065630557),
(110622964382172672,'emil','shop',250,250,70,'[{"id":"110619665847289152-1","amount":100},{"id":"110619665847289152-2","amount":100},{"id":"110619665847289152-3","amount":50}]','cart',1738065630568);

CREATE TABLE `set_aside` (
  `id` bigint(20) unsigned NOT NULL,
  `part` tinyint(3) unsigned NOT NULL,
  `version` bigint(20) unsigned NOT NULL,
  PRIMARY KEY (`id`,`part`,`version`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO set_aside VALUES
(110619665847289664,0,1);

CREATE TABLE `sponsors` (
  `envelope` bigint(20) unsigned NOT NULL,
  `user` varbinary(64) NOT NULL,
  `template` bigint(20) unsigned NOT NULL,
  `payment_id` varbinary(255) DEFAULT NULL,
  `reference` varbinary(255) DEFAULT NULL,
  PRIMARY KEY (`envelope`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO sponsors VALUES
(110619665847289024,'alice',110622964382172288,NULL,NULL),
(110619665847289152,'alice',110622964382172416,'pay-4',NULL);

CREATE TABLE `wallets` (
  `user` varbinary(64) NOT NULL,
  `balance` bigint(20) NOT NULL,
  `sent_count` bigint(20) unsigned NOT NULL,
  `sent_amount` bigint(20) unsigned NOT NULL,
  `received_count` bigint(20) unsigned NOT NULL,
  `received_amount` bigint(20) unsigned NOT NULL,
  PRIMARY KEY (`user`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO wallets VALUES
('alice',996412,31,3851,0,0),
('bob',370,0,0,22,474),
('carol',128,0,0,5,161),
('dora',0,0,0,4,400),
('emil',0,0,0,4,400),
('shop',180,0,0,0,0),
('u16',39,0,0,1,39),
('u17',161,0,0,1,161),
('u4',87,0,0,1,87),
('u6',143,0,0,1,143),
('u7',96,0,0,1,96),
('u9',74,0,0,1,74),
('小明',138,0,0,5,172);

CREATE TABLE `webhook` (
  `id` tinyint(3) unsigned NOT NULL,
  `delivered` bigint(20) unsigned NOT NULL DEFAULT 0,
  `moves` bigint(20) unsigned NOT NULL DEFAULT 0,
  `retry_events` int(10) unsigned NOT NULL DEFAULT 0,
  `failures` int(10) unsigned NOT NULL DEFAULT 0,
  `last_error` varbinary(500) DEFAULT NULL,
  `next_at` bigint(20) NOT NULL DEFAULT 0,
  `holder` bigint(20) unsigned DEFAULT NULL,
  `held_until` bigint(20) NOT NULL DEFAULT 0,
  `beats` bigint(20) unsigned NOT NULL DEFAULT 0,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO webhook VALUES
(1,7,1,0,0,NULL,0,NULL,0,2);
