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
(1,66),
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
('mallory',1,1738076400619,2),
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
(1,54,102,40,1,999500);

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
(110622964382172864,'{"valid_secs":86400,"min_spend":50,"merchants":["shop"]}'),
(110622964382172992,'{"valid_secs":3600}');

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
(110619665847289600,0,1,'dora',110622964382172864,100,0,0,1738152000667,0,1738152000667),
(110619665847289600,0,2,'dora',110622964382172864,100,20,0,1738152000670,0,1738152000670),
(110619665847289600,0,3,'dora',110622964382172864,100,100,0,1738152000672,0,1738152000672),
(110619665847289600,0,4,'dora',110622964382172864,100,100,0,1738152000675,0,1738152000675),
(110619665847289728,0,1,'emil',110622964382172992,100,0,0,1738069200743,1,NULL),
(110619665847289728,0,2,'emil',110622964382172992,100,0,20,1738069200747,1,NULL),
(110619665847289728,0,3,'emil',110622964382172992,100,0,100,1738069200748,1,NULL),
(110619665847289728,0,4,'emil',110622964382172992,100,0,100,1738069200750,1,NULL);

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
(110338190870577280,'alice',3,0,0,-100,0,1737979200075,2,NULL,NULL,NULL),
(110338190870577280,'bob',4,1,1,56,0,1737979200094,3,NULL,NULL,NULL),
(110338190870577280,'小明',4,1,2,44,0,1737979200118,4,NULL,NULL,NULL),
(110341489405460544,'alice',1,0,0,1000000,0,1737979200066,1,'bank-1',NULL,NULL),
(110619665847288000,'alice',3,0,0,-100,0,1738065600299,5,NULL,NULL,NULL),
(110619665847288000,'bob',4,1,1,25,0,1738065600312,8,NULL,NULL,NULL),
(110619665847288000,'carol',4,1,2,60,0,1738065600323,9,NULL,NULL,NULL),
(110619665847288000,'小明',4,1,3,15,0,1738065600335,10,NULL,NULL,NULL),
(110619665847288064,'alice',3,0,0,-100,0,1738065600348,6,NULL,NULL,NULL),
(110619665847288064,'bob',4,1,1,44,0,1738065600354,11,NULL,NULL,NULL),
(110619665847288128,'alice',3,0,0,-100,0,1738065600359,7,NULL,NULL,NULL),
(110619665847288128,'bob',4,1,1,6,0,1738065600365,15,NULL,NULL,NULL),
(110619665847288128,'carol',4,1,2,37,0,1738065600375,16,NULL,NULL,NULL),
(110619665847288128,'小明',4,1,3,57,0,1738065600379,17,NULL,NULL,NULL),
(110619665847288192,'alice',3,0,0,-100,0,1738065600385,12,NULL,NULL,NULL),
(110619665847288192,'bob',4,1,1,33,0,1738065600388,18,NULL,NULL,NULL),
(110619665847288256,'alice',3,0,0,-100,1,1738065600394,13,'order-1','pay-1',NULL),
(110619665847288256,'bob',4,1,1,33,1,1738065600399,19,NULL,NULL,NULL),
(110619665847288256,'carol',4,1,2,33,1,1738065600407,20,NULL,NULL,NULL),
(110619665847288256,'小明',4,1,3,34,1,1738065600420,21,NULL,NULL,NULL),
(110619665847288320,'alice',3,0,0,-100,1,1738065600424,14,'order-1','pay-2',NULL),
(110619665847288320,'bob',4,1,1,33,1,1738065600436,25,NULL,NULL,NULL),
(110619665847288384,'alice',3,0,0,-100,0,1738065600446,22,NULL,NULL,NULL),
(110619665847288384,'bob',4,1,1,10,0,1738065600457,26,NULL,NULL,NULL),
(110619665847288384,'carol',4,1,2,80,0,1738065600465,27,NULL,NULL,NULL),
(110619665847288384,'小明',4,1,3,10,0,1738065600469,28,NULL,NULL,NULL),
(110619665847288448,'alice',3,0,0,-100,0,1738065600474,23,NULL,NULL,NULL),
(110619665847288448,'bob',4,1,1,80,0,1738065600479,29,NULL,NULL,NULL),
(110619665847288512,'alice',3,0,0,-90,1,1738065600486,24,NULL,'pay-3',NULL),
(110619665847288512,'alice',5,0,0,64,1,1738065600494,45,NULL,'pay-3',NULL),
(110619665847288512,'bob',4,1,1,26,1,1738065600490,44,NULL,NULL,NULL),
(110619665847288576,'alice',3,0,0,-70,0,1738065600499,30,NULL,NULL,NULL),
(110619665847288576,'alice',5,0,0,54,0,1738076400019,96,NULL,NULL,NULL),
(110619665847288576,'bob',4,1,1,16,0,1738065600504,46,NULL,NULL,NULL),
(110619665847288640,'alice',3,0,0,-10,0,1738065600511,31,NULL,NULL,NULL),
(110619665847288704,'alice',3,0,0,-10,0,1738065600517,32,NULL,NULL,NULL),
(110619665847288832,'alice',3,0,0,-20,0,1738065600527,34,NULL,NULL,NULL),
(110619665847288896,'alice',3,0,0,-20,0,1738065600527,35,NULL,NULL,NULL),
(110619665847288896,'bob',4,1,1,15,0,1738065600597,49,NULL,NULL,NULL),
(110619665847288896,'carol',4,1,2,5,0,1738065600601,50,NULL,NULL,NULL),
(110619665847288960,'alice',3,0,0,-20,0,1738065600527,36,NULL,NULL,NULL),
(110619665847288960,'alice',5,0,0,20,0,1738065600607,51,NULL,NULL,NULL),
(110619665847289024,'alice',3,0,0,-20,0,1738065600527,37,NULL,NULL,NULL),
(110619665847289024,'bob',4,1,1,15,0,1738065600609,52,NULL,NULL,NULL),
(110619665847289088,'alice',3,0,0,-20,0,1738065600527,38,NULL,NULL,NULL),
(110619665847289152,'alice',3,0,0,-20,0,1738065600527,39,NULL,NULL,NULL),
(110619665847289216,'alice',3,0,0,-20,0,1738065600527,40,NULL,NULL,NULL),
(110619665847289280,'alice',3,0,0,-20,0,1738065600527,41,NULL,NULL,NULL),
(110619665847289344,'alice',3,0,0,-20,0,1738065600527,42,NULL,NULL,NULL),
(110619665847289408,'alice',3,0,0,-20,0,1738065600527,43,NULL,NULL,NULL),
(110619665847289472,'alice',3,0,0,-900,0,1738065600635,48,NULL,NULL,NULL),
(110619665847289472,'bob',4,1,1,17,0,1738065600637,59,NULL,NULL,NULL),
(110619665847289472,'bob',4,2,2,3,0,1738065600638,60,NULL,NULL,NULL),
(110619665847289472,'bob',4,3,3,17,0,1738065600641,61,NULL,NULL,NULL),
(110619665847289472,'bob',4,5,4,7,0,1738065600643,62,NULL,NULL,NULL),
(110619665847289472,'bob',4,7,5,9,0,1738065600644,63,NULL,NULL,NULL),
(110619665847289472,'bob',4,11,6,11,0,1738065600647,64,NULL,NULL,NULL),
(110619665847289472,'bob',4,12,7,12,0,1738065600648,65,NULL,NULL,NULL),
(110619665847289472,'bob',4,14,8,6,0,1738065600651,67,NULL,NULL,NULL),
(110619665847289472,'bob',4,16,9,13,0,1738065600654,68,NULL,NULL,NULL),
(110619665847289472,'bob',4,17,10,6,0,1738065600655,69,NULL,NULL,NULL),
(110619665847289472,'bob',4,18,11,9,0,1738065600657,70,NULL,NULL,NULL),
(110619665847289472,'bob',4,19,12,19,0,1738065600658,71,NULL,NULL,NULL),
(110619665847289472,'bob',4,20,13,1,0,1738065600659,72,NULL,NULL,NULL),
(110619665847289600,'alice',3,0,0,-400,0,1738065600665,66,NULL,NULL,NULL),
(110619665847289600,'dora',4,1,1,100,0,1738065600667,73,NULL,NULL,110622964382172864),
(110619665847289600,'dora',4,2,2,100,0,1738065600670,74,NULL,NULL,110622964382172864),
(110619665847289600,'dora',4,3,3,100,0,1738065600672,75,NULL,NULL,110622964382172864),
(110619665847289600,'dora',4,4,4,100,0,1738065600675,76,NULL,NULL,110622964382172864),
(110619665847289728,'alice',3,0,0,-400,1,1738065600739,77,NULL,'pay-4',NULL),
(110619665847289728,'alice',8,2,0,20,1,1738076400010,92,NULL,'pay-4',NULL),
(110619665847289728,'alice',8,3,0,100,1,1738076400010,93,NULL,'pay-4',NULL),
(110619665847289728,'alice',8,4,0,100,1,1738076400010,94,NULL,'pay-4',NULL),
(110619665847289728,'emil',4,1,1,100,1,1738065600743,78,NULL,NULL,110622964382172992),
(110619665847289728,'emil',4,2,2,100,1,1738065600747,79,NULL,NULL,110622964382172992),
(110619665847289728,'emil',4,3,3,100,1,1738065600748,80,NULL,NULL,110622964382172992),
(110619665847289728,'emil',4,4,4,100,1,1738065600750,81,NULL,NULL,110622964382172992),
(110619665847290176,'alice',3,0,0,-30,0,1738076400605,99,NULL,NULL,NULL),
(110619665847290240,'alice',3,0,0,-11,0,1738076400675,100,NULL,NULL,NULL),
(110619665847290304,'alice',3,0,0,-13,0,1738076400681,101,NULL,NULL,NULL),
(110619665847290368,'alice',3,0,0,-17,0,1738076400063,102,NULL,NULL,NULL),
(110621882050412608,'alice',3,0,0,-800,0,1738065600611,47,NULL,NULL,NULL),
(110621882050412608,'u16',4,1,5,3,0,1738065600628,57,NULL,NULL,NULL),
(110621882050412608,'u17',4,1,6,197,0,1738065600631,58,NULL,NULL,NULL),
(110621882050412608,'u4',4,1,1,23,0,1738065600613,53,NULL,NULL,NULL),
(110621882050412608,'u6',4,1,2,94,0,1738065600619,54,NULL,NULL,NULL),
(110621882050412608,'u7',4,1,3,164,0,1738065600620,55,NULL,NULL,NULL),
(110621882050412608,'u9',4,1,4,119,0,1738065600623,56,NULL,NULL,NULL),
(110622964382172096,'alice',2,0,0,-500,0,1738065600521,33,NULL,NULL,NULL),
(110622964382173120,'shop',6,0,0,250,0,1738065600787,82,'cart',NULL,NULL),
(110622964382173184,'shop',7,0,0,-70,0,1738065600791,83,NULL,NULL,NULL),
(110622964382173248,'shop',6,1,0,250,1,1738065600793,84,'cart',NULL,NULL),
(110622964382173312,'shop',7,1,0,-70,1,1738065600796,85,NULL,NULL,NULL);

CREATE TABLE `envelopes` (
  `id` bigint(20) unsigned NOT NULL,
  `part` tinyint(3) unsigned NOT NULL,
  `version` bigint(20) unsigned NOT NULL,
  `previous` binary(16) NOT NULL COMMENT 'the head before the last commit',
  `head` binary(16) NOT NULL,
  `remaining_amount` bigint(20) NOT NULL,
  `remaining_count` bigint(20) NOT NULL,
  `state` tinyint(3) unsigned NOT NULL COMMENT '0 open, 1 finished, 2 expired, 3 cancelled, 4 frozen',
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
(110619665847288000,0,3,0x5bb7eee98368c195e598d027c4acd63d,0x9f65b37fde4d1236d23dcc03f59d5db5,0,0,1,NULL),
(110619665847288064,0,1,0xf165fe027fd2da2149ed4c5b506e6f76,0xa7a3e6db8d65e49f78f6da09ecd12db1,56,2,0,1738152000348),
(110619665847288128,0,3,0x770ccf732f4e2c7d8cc4a8d4cb2f60ec,0x6bca8a16270d228936827995fbf58972,0,0,1,NULL),
(110619665847288192,0,1,0x6f830e8a1668ea080af407f45693009d,0x1cabba0a577566aadd16b150b2addc59,67,2,0,1738152000385),
(110619665847288256,0,3,0x2388fa2f1112742bd73b405a95111f2c,0x870932b196cd4ac123df1d4eddb06427,0,0,1,NULL),
(110619665847288320,0,1,0x7b6c2b426364eea30c0117349d97afc0,0x94b023130e37ee0e21114a0b654801ba,67,2,0,1738152000424),
(110619665847288384,0,3,0xcc0b4a72d3ac008e8f04cbd07bd12f6d,0xc902092846a88b5b518439b8fed22195,0,0,1,NULL),
(110619665847288448,0,1,0x1fc035f2bdf87792a7afd8c719c3ff4d,0x095184b051307199e5c9045f13826d26,20,2,0,1738152000474),
(110619665847288512,0,2,0x7a9c3a925334b4f0a26e6dd0cd7932b2,0xf81f2938da9438b135765fd4bd4b0deb,0,2,3,NULL),
(110619665847288576,0,2,0x8bdeff25731373fb592f682a52149533,0xe6ae4f51afcf2ee2004eadffff554d40,0,6,2,NULL),
(110619665847288640,0,0,0x00000000000000000000000000000000,0x08674c79776f8851c8a842095c7e0c43,10,1,0,1738152000511),
(110619665847288704,0,0,0x00000000000000000000000000000000,0x573d50129a8155bc2f1c1cd52ea8e6a4,10,1,0,1738454400000),
(110619665847288832,0,0,0x00000000000000000000000000000000,0xeeedcc5c5d8085d0cb38705761e9bd46,20,2,0,1738152000527),
(110619665847288896,0,2,0x4f4e5a961a0f149826d45aab1be3b9ec,0x37bc640dc5b08a7776f99ea30c03dddb,0,0,1,NULL),
(110619665847288960,0,1,0x88375dde4e848891864a3f3d42caff7f,0xeb581d9973715af5845de50d7619baea,0,2,3,NULL),
(110619665847289024,0,1,0xcaa26d477836f2c171cd79e9332947c6,0xfbb6d44aa7e744d6a771c8cb9f5ff96b,5,1,0,1738152000527),
(110619665847289088,0,0,0x00000000000000000000000000000000,0x815b0d749d7e7e589d7b8bb97917910d,20,2,0,1738152000527),
(110619665847289152,0,0,0x00000000000000000000000000000000,0xa3339ef2d5e4d55ae79d56409e6e1024,20,2,0,1738152000527),
(110619665847289216,0,0,0x00000000000000000000000000000000,0xcfcf485fd851d0ea4fca1843cf8190d2,20,2,0,1738152000527),
(110619665847289280,0,0,0x00000000000000000000000000000000,0x3bf5e1ba07b6504c2c8f41756fb001e7,20,2,0,1738152000527),
(110619665847289344,0,0,0x00000000000000000000000000000000,0x580c4345e1df150edc02e8c68a66004e,20,2,0,1738152000527),
(110619665847289408,0,0,0x00000000000000000000000000000000,0xc222058bb46347e96b1106df234d8d98,20,2,0,1738152000527),
(110619665847289472,0,13,0x29c4dde6ff5068e6e07eb7393ce2c7c1,0xf4298283941d30685578b96b94e62bfd,770,77,0,1738148400000),
(110619665847289600,0,4,0xeb94ad79767fef879769db1cc8043ccc,0xf881c766cee48e7d54a9aed5179f965d,0,0,1,NULL),
(110619665847289728,0,4,0x6e6e0d31f34548ed9460f16f18bb9e5c,0x107c45dc8867844779199ae5ccbacf3c,0,0,1,NULL),
(110619665847290176,0,1,0x334c76bc3c85e3aa266996c29a32c40a,0xfb157e7685525eb25ad471cb2365fd44,30,1,4,NULL),
(110619665847290240,0,1,0x7f2f61e725920e407afb5ed41c32a77c,0xca25eb64573046c994d3abe3f86e0905,0,0,1,NULL),
(110619665847290304,0,1,0xa178f4e235688078840276d1b9934ed7,0x30ccb5e99a1dba2acd460986131aa55e,0,0,1,NULL),
(110620765358917824,0,9,0x133a3e9c98d6a967a4b1c2b03cd492d7,0xade9533029d1f47dfec739680ba05d4e,0,3,0,1738083600049),
(110620765358917888,0,1,0x190f1f0bf822ccdbb98a13a7463723e4,0x6da3e317c376a558d8f4e0993d9f090a,0,1,3,NULL),
(110621882050412608,0,1,0x9d5686f0e7113d13b0257e51f5e2b67d,0xd7cc376cba6c4fafdfb582a249274d3c,200,2,0,1738152000611),
(110621882050412608,1,6,0x91404856dc064d1eac0e6457f6d7d67b,0x53bb50a5ab19b87da882501d70704cdb,0,0,0,1738152000611);

CREATE TABLE `envelopes_d20115` (
  `id` bigint(20) unsigned NOT NULL,
  `part` tinyint(3) unsigned NOT NULL,
  `version` bigint(20) unsigned NOT NULL,
  `previous` binary(16) NOT NULL COMMENT 'the head before the last commit',
  `head` binary(16) NOT NULL,
  `remaining_amount` bigint(20) NOT NULL,
  `remaining_count` bigint(20) NOT NULL,
  `state` tinyint(3) unsigned NOT NULL COMMENT '0 open, 1 finished, 2 expired, 3 cancelled, 4 frozen',
  `due_at` bigint(20) DEFAULT NULL,
  PRIMARY KEY (`id`,`part`),
  KEY `due` (`due_at`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO envelopes_d20115 VALUES
(110338190870577280,0,2,0xce0ac7b4ba44465545cd969809273cf2,0xdc287f210681e6e845c5c37342771c9f,0,0,1,NULL);

CREATE TABLE `events` (
  `last` bigint(20) unsigned NOT NULL,
  `first` bigint(20) unsigned NOT NULL,
  `at` bigint(20) NOT NULL,
  `body` mediumblob NOT NULL,
  PRIMARY KEY (`last`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO events VALUES
(1,1,1737979200066,'[{"e":{"k":"deposit","s":"110341489405460544","u":"alice","a":1000000,"t":1737979200066,"n":0,"p":0,"r":"bank-1"}}]'),
(2,2,1737979200075,'[{"e":{"k":"send","s":"110338190870577280","u":"alice","a":-100,"t":1737979200075,"n":0,"p":0}}]'),
(4,3,1737979200170,'[{"e":{"k":"claim","s":"110338190870577280","u":"bob","a":56,"t":1737979200094,"n":1,"p":1}},{"e":{"k":"claim","s":"110338190870577280","u":"小明","a":44,"t":1737979200118,"n":1,"p":2}}]'),
(5,5,1738065600299,'[{"e":{"k":"send","s":"110619665847288000","u":"alice","a":-100,"t":1738065600299,"n":0,"p":0}}]'),
(6,6,1738065600348,'[{"e":{"k":"send","s":"110619665847288064","u":"alice","a":-100,"t":1738065600348,"n":0,"p":0}}]'),
(7,7,1738065600359,'[{"e":{"k":"send","s":"110619665847288128","u":"alice","a":-100,"t":1738065600359,"n":0,"p":0}}]'),
(11,8,1738065600372,'[{"e":{"k":"claim","s":"110619665847288000","u":"bob","a":25,"t":1738065600312,"n":1,"p":1}},{"e":{"k":"claim","s":"110619665847288000","u":"carol","a":60,"t":1738065600323,"n":1,"p":2}},{"e":{"k":"claim","s":"110619665847288000","u":"小明","a":15,"t":1738065600335,"n":1,"p":3}},{"e":{"k":"claim","s":"110619665847288064","u":"bob","a":44,"t":1738065600354,"n":1,"p":1}}]'),
(12,12,1738065600385,'[{"e":{"k":"send","s":"110619665847288192","u":"alice","a":-100,"t":1738065600385,"n":0,"p":0}}]'),
(13,13,1738065600394,'[{"e":{"k":"send","s":"110619665847288256","u":"alice","a":-100,"t":1738065600394,"n":0,"p":0,"x":true,"r":"order-1","y":"pay-1"}}]'),
(14,14,1738065600424,'[{"e":{"k":"send","s":"110619665847288320","u":"alice","a":-100,"t":1738065600424,"n":0,"p":0,"x":true,"r":"order-1","y":"pay-2"}}]'),
(21,15,1738065600432,'[{"e":{"k":"claim","s":"110619665847288128","u":"bob","a":6,"t":1738065600365,"n":1,"p":1}},{"e":{"k":"claim","s":"110619665847288128","u":"carol","a":37,"t":1738065600375,"n":1,"p":2}},{"e":{"k":"claim","s":"110619665847288128","u":"小明","a":57,"t":1738065600379,"n":1,"p":3}},{"e":{"k":"claim","s":"110619665847288192","u":"bob","a":33,"t":1738065600388,"n":1,"p":1}},{"e":{"k":"claim","s":"110619665847288256","u":"bob","a":33,"t":1738065600399,"n":1,"p":1,"x":true}},{"e":{"k":"claim","s":"110619665847288256","u":"carol","a":33,"t":1738065600407,"n":1,"p":2,"x":true}},{"e":{"k":"claim","s":"110619665847288256","u":"小明","a":34,"t":1738065600420,"n":1,"p":3,"x":true}}]'),
(22,22,1738065600446,'[{"e":{"k":"send","s":"110619665847288384","u":"alice","a":-100,"t":1738065600446,"n":0,"p":0}}]'),
(23,23,1738065600474,'[{"e":{"k":"send","s":"110619665847288448","u":"alice","a":-100,"t":1738065600474,"n":0,"p":0}}]'),
(24,24,1738065600486,'[{"e":{"k":"send","s":"110619665847288512","u":"alice","a":-90,"t":1738065600486,"n":0,"p":0,"x":true,"y":"pay-3"}}]'),
(29,25,1738065600489,'[{"e":{"k":"claim","s":"110619665847288320","u":"bob","a":33,"t":1738065600436,"n":1,"p":1,"x":true}},{"e":{"k":"claim","s":"110619665847288384","u":"bob","a":10,"t":1738065600457,"n":1,"p":1}},{"e":{"k":"claim","s":"110619665847288384","u":"carol","a":80,"t":1738065600465,"n":1,"p":2}},{"e":{"k":"claim","s":"110619665847288384","u":"小明","a":10,"t":1738065600469,"n":1,"p":3}},{"e":{"k":"claim","s":"110619665847288448","u":"bob","a":80,"t":1738065600479,"n":1,"p":1}}]'),
(30,30,1738065600499,'[{"e":{"k":"send","s":"110619665847288576","u":"alice","a":-70,"t":1738065600499,"n":0,"p":0}}]'),
(31,31,1738065600511,'[{"e":{"k":"send","s":"110619665847288640","u":"alice","a":-10,"t":1738065600511,"n":0,"p":0}}]'),
(32,32,1738065600517,'[{"e":{"k":"send","s":"110619665847288704","u":"alice","a":-10,"t":1738065600517,"n":0,"p":0}}]'),
(33,33,1738065600521,'[{"e":{"k":"withdrawal","s":"110622964382172096","u":"alice","a":-500,"t":1738065600521,"n":0,"p":0}}]'),
(43,34,1738065600527,'[{"e":{"k":"send","s":"110619665847288832","u":"alice","a":-20,"t":1738065600527,"n":0,"p":0}},{"e":{"k":"send","s":"110619665847288896","u":"alice","a":-20,"t":1738065600527,"n":0,"p":0}},{"e":{"k":"send","s":"110619665847288960","u":"alice","a":-20,"t":1738065600527,"n":0,"p":0}},{"e":{"k":"send","s":"110619665847289024","u":"alice","a":-20,"t":1738065600527,"n":0,"p":0}},{"e":{"k":"send","s":"110619665847289088","u":"alice","a":-20,"t":1738065600527,"n":0,"p":0}},{"e":{"k":"send","s":"110619665847289152","u":"alice","a":-20,"t":1738065600527,"n":0,"p":0}},{"e":{"k":"send","s":"110619665847289216","u":"alice","a":-20,"t":1738065600527,"n":0,"p":0}},{"e":{"k":"send","s":"110619665847289280","u":"alice","a":-20,"t":1738065600527,"n":0,"p":0}},{"e":{"k":"send","s":"110619665847289344","u":"alice","a":-20,"t":1738065600527,"n":0,"p":0}},{"e":{"k":"send","s":"110619665847289408","u":"alice","a":-20,"t":1738065600527,"n":0,"p":0}}]'),
(46,44,1738065600546,'[{"e":{"k":"claim","s":"110619665847288512","u":"bob","a":26,"t":1738065600490,"n":1,"p":1,"x":true}},{"e":{"k":"refund","s":"110619665847288512","u":"alice","a":64,"t":1738065600494,"n":0,"p":0,"x":true,"y":"pay-3"}},{"e":{"k":"claim","s":"110619665847288576","u":"bob","a":16,"t":1738065600504,"n":1,"p":1}}]'),
(47,47,1738065600611,'[{"e":{"k":"send","s":"110621882050412608","u":"alice","a":-800,"t":1738065600611,"n":0,"p":0}}]'),
(48,48,1738065600635,'[{"e":{"k":"send","s":"110619665847289472","u":"alice","a":-900,"t":1738065600635,"n":0,"p":0}}]'),
(65,49,1738065600652,'[{"e":{"k":"claim","s":"110619665847288896","u":"bob","a":15,"t":1738065600597,"n":1,"p":1}},{"e":{"k":"claim","s":"110619665847288896","u":"carol","a":5,"t":1738065600601,"n":1,"p":2}},{"e":{"k":"refund","s":"110619665847288960","u":"alice","a":20,"t":1738065600607,"n":0,"p":0}},{"e":{"k":"claim","s":"110619665847289024","u":"bob","a":15,"t":1738065600609,"n":1,"p":1}},{"e":{"k":"claim","s":"110621882050412608","u":"u4","a":23,"t":1738065600613,"n":1,"p":1}},{"e":{"k":"claim","s":"110621882050412608","u":"u6","a":94,"t":1738065600619,"n":1,"p":2}},{"e":{"k":"claim","s":"110621882050412608","u":"u7","a":164,"t":1738065600620,"n":1,"p":3}},{"e":{"k":"claim","s":"110621882050412608","u":"u9","a":119,"t":1738065600623,"n":1,"p":4}},{"e":{"k":"claim","s":"110621882050412608","u":"u16","a":3,"t":1738065600628,"n":1,"p":5}},{"e":{"k":"claim","s":"110621882050412608","u":"u17","a":197,"t":1738065600631,"n":1,"p":6}},{"e":{"k":"claim","s":"110619665847289472","u":"bob","a":17,"t":1738065600637,"n":1,"p":1}},{"e":{"k":"claim","s":"110619665847289472","u":"bob","a":3,"t":1738065600638,"n":2,"p":2}},{"e":{"k":"claim","s":"110619665847289472","u":"bob","a":17,"t":1738065600641,"n":3,"p":3}},{"e":{"k":"claim","s":"110619665847289472","u":"bob","a":7,"t":1738065600643,"n":5,"p":4}},{"e":{"k":"claim","s":"110619665847289472","u":"bob","a":9,"t":1738065600644,"n":7,"p":5}},{"e":{"k":"claim","s":"110619665847289472","u":"bob","a":11,"t":1738065600647,"n":11,"p":6}},{"e":{"k":"claim","s":"110619665847289472","u":"bob","a":12,"t":1738065600648,"n":12,"p":7}}]'),
(66,66,1738065600665,'[{"e":{"k":"send","s":"110619665847289600","u":"alice","a":-400,"t":1738065600665,"n":0,"p":0}}]'),
(76,67,1738065600707,'[{"e":{"k":"claim","s":"110619665847289472","u":"bob","a":6,"t":1738065600651,"n":14,"p":8}},{"e":{"k":"claim","s":"110619665847289472","u":"bob","a":13,"t":1738065600654,"n":16,"p":9}},{"e":{"k":"claim","s":"110619665847289472","u":"bob","a":6,"t":1738065600655,"n":17,"p":10}},{"e":{"k":"claim","s":"110619665847289472","u":"bob","a":9,"t":1738065600657,"n":18,"p":11}},{"e":{"k":"claim","s":"110619665847289472","u":"bob","a":19,"t":1738065600658,"n":19,"p":12}},{"e":{"k":"claim","s":"110619665847289472","u":"bob","a":1,"t":1738065600659,"n":20,"p":13}},{"e":{"k":"claim","s":"110619665847289600","u":"dora","a":100,"t":1738065600667,"n":1,"p":1,"c":"110622964382172864"}},{"e":{"k":"claim","s":"110619665847289600","u":"dora","a":100,"t":1738065600670,"n":2,"p":2,"c":"110622964382172864"}},{"e":{"k":"claim","s":"110619665847289600","u":"dora","a":100,"t":1738065600672,"n":3,"p":3,"c":"110622964382172864"}},{"e":{"k":"claim","s":"110619665847289600","u":"dora","a":100,"t":1738065600675,"n":4,"p":4,"c":"110622964382172864"}}]'),
(77,77,1738065600739,'[{"e":{"k":"send","s":"110619665847289728","u":"alice","a":-400,"t":1738065600739,"n":0,"p":0,"x":true,"y":"pay-4"}}]'),
(81,78,1738065600762,'[{"e":{"k":"claim","s":"110619665847289728","u":"emil","a":100,"t":1738065600743,"n":1,"p":1,"x":true,"c":"110622964382172992"}},{"e":{"k":"claim","s":"110619665847289728","u":"emil","a":100,"t":1738065600747,"n":2,"p":2,"x":true,"c":"110622964382172992"}},{"e":{"k":"claim","s":"110619665847289728","u":"emil","a":100,"t":1738065600748,"n":3,"p":3,"x":true,"c":"110622964382172992"}},{"e":{"k":"claim","s":"110619665847289728","u":"emil","a":100,"t":1738065600750,"n":4,"p":4,"x":true,"c":"110622964382172992"}}]'),
(82,82,1738065600787,'[{"e":{"k":"redemption","s":"110622964382173120","u":"shop","a":250,"t":1738065600787,"n":0,"p":0,"r":"cart"}}]'),
(83,83,1738065600791,'[{"e":{"k":"redemption_refund","s":"110622964382173184","u":"shop","a":-70,"t":1738065600791,"n":0,"p":0}}]'),
(84,84,1738065600793,'[{"e":{"k":"redemption","s":"110622964382173248","u":"shop","a":250,"t":1738065600793,"n":1,"p":0,"x":true,"r":"cart"}}]'),
(85,85,1738065600796,'[{"e":{"k":"redemption_refund","s":"110622964382173312","u":"shop","a":-70,"t":1738065600796,"n":1,"p":0,"x":true}}]'),
(91,86,1738065600817,'[{"s":{"s":"110620765358917824","n":1,"k":"order_held","o":[1,"bob",1,"bob"],"t":1738065600800,"h":3600000}},{"s":{"s":"110620765358917824","n":2,"k":"order_confirmed","o":[1,"bob",1,"bob"],"t":1738065600804}},{"s":{"s":"110620765358917824","n":3,"k":"order_held","o":[2,"carol",1,"carol"],"t":1738065600805,"h":3600000}},{"s":{"s":"110620765358917824","n":4,"k":"order_cancelled","o":[2,"carol",1,"carol"],"t":1738065600811}},{"s":{"s":"110620765358917824","n":5,"k":"order_held","o":[3,"dora",1,"dora"],"t":1738065600813,"h":3600000}},{"s":{"s":"110620765358917824","n":6,"k":"order_extended","o":[3,"dora",1,"dora"],"t":1738065600814,"h":3600000}}]'),
(94,92,1738076400010,'[{"e":{"k":"coupon_expiry","s":"110619665847289728","u":"alice","a":20,"t":1738076400010,"n":2,"p":0,"x":true,"y":"pay-4"}},{"e":{"k":"coupon_expiry","s":"110619665847289728","u":"alice","a":100,"t":1738076400010,"n":3,"p":0,"x":true,"y":"pay-4"}},{"e":{"k":"coupon_expiry","s":"110619665847289728","u":"alice","a":100,"t":1738076400010,"n":4,"p":0,"x":true,"y":"pay-4"}}]'),
(98,95,1738076400064,'[{"s":{"s":"110620765358917824","n":7,"k":"order_expired","o":[3,"dora",1,"dora"],"t":1738076400016}},{"e":{"k":"refund","s":"110619665847288576","u":"alice","a":54,"t":1738076400019,"n":0,"p":0}},{"s":{"s":"110620765358917824","n":8,"k":"order_held","o":[4,"emil",1,"emil"],"t":1738076400047,"h":3600000}},{"s":{"s":"110620765358917824","n":9,"k":"order_extended","o":[4,"emil",1,"emil"],"t":1738076400049,"h":7200000}}]'),
(99,99,1738076400605,'[{"e":{"k":"send","s":"110619665847290176","u":"alice","a":-30,"t":1738076400605,"n":0,"p":0}}]'),
(100,100,1738076400675,'[{"e":{"k":"send","s":"110619665847290240","u":"alice","a":-11,"t":1738076400675,"n":0,"p":0}}]'),
(101,101,1738076400681,'[{"e":{"k":"send","s":"110619665847290304","u":"alice","a":-13,"t":1738076400681,"n":0,"p":0}}]'),
(102,102,1738076400063,'[{"e":{"k":"send","s":"110619665847290368","u":"alice","a":-17,"t":1738076400063,"n":0,"p":0}}]');

CREATE TABLE `flows` (
  `size_ms` bigint(20) NOT NULL,
  `starts_at` bigint(20) NOT NULL,
  `funded` decimal(36,0) NOT NULL,
  `claimed` decimal(36,0) NOT NULL,
  `refunded` decimal(36,0) NOT NULL,
  PRIMARY KEY (`size_ms`,`starts_at`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO flows VALUES
(1,1737979200075,100,0,0),
(1,1737979200094,0,56,0),
(1,1737979200118,0,44,0),
(1,1738065600299,100,0,0),
(1,1738065600312,0,25,0),
(1,1738065600323,0,60,0),
(1,1738065600335,0,15,0),
(1,1738065600348,100,0,0),
(1,1738065600354,0,44,0),
(1,1738065600359,100,0,0),
(1,1738065600365,0,6,0),
(1,1738065600375,0,37,0),
(1,1738065600379,0,57,0),
(1,1738065600385,100,0,0),
(1,1738065600388,0,33,0),
(1,1738065600394,100,0,0),
(1,1738065600399,0,33,0),
(1,1738065600407,0,33,0),
(1,1738065600420,0,34,0),
(1,1738065600424,100,0,0),
(1,1738065600436,0,33,0),
(1,1738065600446,100,0,0),
(1,1738065600457,0,10,0),
(1,1738065600465,0,80,0),
(1,1738065600469,0,10,0),
(1,1738065600474,100,0,0),
(1,1738065600479,0,80,0),
(1,1738065600486,90,0,0),
(1,1738065600490,0,26,0),
(1,1738065600494,0,0,64),
(1,1738065600499,70,0,0),
(1,1738065600504,0,16,0),
(1,1738065600511,10,0,0),
(1,1738065600517,10,0,0),
(1,1738065600527,200,0,0),
(1,1738065600597,0,15,0),
(1,1738065600601,0,5,0),
(1,1738065600607,0,0,20),
(1,1738065600609,0,15,0),
(1,1738065600611,800,0,0),
(1,1738065600613,0,23,0),
(1,1738065600619,0,94,0),
(1,1738065600620,0,164,0),
(1,1738065600623,0,119,0),
(1,1738065600628,0,3,0),
(1,1738065600631,0,197,0),
(1,1738065600635,900,0,0),
(1,1738065600637,0,17,0),
(1,1738065600638,0,3,0),
(1,1738065600641,0,17,0),
(1,1738065600643,0,7,0),
(1,1738065600644,0,9,0),
(1,1738065600647,0,11,0),
(1,1738065600648,0,12,0),
(1,1738065600651,0,6,0),
(1,1738065600654,0,13,0),
(1,1738065600655,0,6,0),
(1,1738065600657,0,9,0),
(1,1738065600658,0,19,0),
(1,1738065600659,0,1,0),
(1,1738065600665,400,0,0),
(1,1738065600667,0,100,0),
(1,1738065600670,0,100,0),
(1,1738065600672,0,100,0),
(1,1738065600675,0,100,0),
(1,1738065600739,400,0,0),
(1,1738065600743,0,100,0),
(1,1738065600747,0,100,0),
(1,1738065600748,0,100,0),
(1,1738065600750,0,100,0),
(1,1738076400019,0,0,54),
(1,1738076400063,17,0,0),
(1,1738076400605,30,0,0),
(1,1738076400675,11,0,0),
(1,1738076400681,13,0,0),
(1000,1737979200000,100,100,0),
(1000,1738065600000,3680,2197,84),
(1000,1738076400000,71,0,54),
(1000000,1737979000000,100,100,0),
(1000000,1738065000000,3680,2197,84),
(1000000,1738076000000,71,0,54),
(1000000000,1737000000000,100,100,0),
(1000000000,1738000000000,3751,2197,138);

CREATE TABLE `meta` (
  `name` varbinary(64) NOT NULL,
  `value` varbinary(255) NOT NULL,
  PRIMARY KEY (`name`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO meta VALUES
('currency','CNY'),
('exponent','2'),
('format','1'),
('id','f65abbd756e756fb142c2212abe8a785'),
('key 1142934764',''),
('key 3437220708',''),
('ledger','f65abbd756e756fb142c2212abe8a785'),
('money','real'),
('set','0'),
('set 0','f65abbd756e756fb142c2212abe8a785');

CREATE TABLE `orders` (
  `idempotency_key` varbinary(255) NOT NULL,
  `fingerprint` binary(16) NOT NULL,
  `status` smallint(5) unsigned NOT NULL,
  `answer` mediumblob NOT NULL,
  `id` bigint(20) unsigned DEFAULT NULL,
  `payment_id` varbinary(255) DEFAULT NULL,
  `placement` bigint(20) unsigned DEFAULT NULL,
  PRIMARY KEY (`idempotency_key`),
  UNIQUE KEY `payment` (`payment_id`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO orders VALUES
('call-0',0x9d6ab0071cb987e820e9d16058a1fdd1,201,'{"id":"110341489405460544","balance":1000000}',110341489405460544,NULL,NULL),
('call-1',0xd7b664a3a18daaeb1d0bea7a62fb02d6,201,'{"id":"110338190870577280","token":"iQygZg0JKm07_LUbQyxPJg","sender":"alice","total":100,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-27T12:00:00.075Z","starts_at":"2025-01-27T12:00:00.075Z","ttl_secs":86400,"expires_at":"2025-01-28T12:00:00.075Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110338190870577280,NULL,2),
('call-10',0xc06a90bef8efdf79f14082fc4557b353,201,'{"id":"110619665847288128","token":"GAY1te-_9GkMRL5Wzr8H8A","sender":"alice","total":100,"count":3,"split":"fair","min_share":1,"created_at":"2025-01-28T12:00:00.359Z","starts_at":"2025-01-28T12:00:00.359Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.359Z","recipients":["bob","carol","小明"],"parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288128,NULL,6),
('call-101',0xb454362157f3acf3c856c29b4aa8ff52,201,'{"id":"110619665847290176","token":"SuySvVIkgLfpiZYUB3W97w","sender":"alice","total":30,"count":1,"split":"lucky","min_share":1,"created_at":"2025-01-28T15:00:00.605Z","starts_at":"2025-01-28T15:00:00.605Z","ttl_secs":86400,"expires_at":"2025-01-29T15:00:00.605Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847290176,NULL,51),
('call-107',0x2b2a58eb7223d454d7930534d234d6c6,201,'{"id":"110619665847290240","token":"jbQk_I6k-k03lqLUNBlcvw","sender":"alice","total":11,"count":1,"split":"lucky","min_share":1,"created_at":"2025-01-28T15:00:00.675Z","starts_at":"2025-01-28T15:00:00.675Z","ttl_secs":86400,"expires_at":"2025-01-29T15:00:00.675Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847290240,NULL,52),
('call-108',0x37e5e6346a9b19e65fb5680d485f8990,201,'{"id":"110619665847290304","token":"YDjMDYhIZIYKftmb_cFP2w","sender":"alice","total":13,"count":1,"split":"lucky","min_share":1,"created_at":"2025-01-28T15:00:00.681Z","starts_at":"2025-01-28T15:00:00.681Z","ttl_secs":86400,"expires_at":"2025-01-29T15:00:00.681Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847290304,NULL,53),
('call-14',0xc06a90bef8efdf79f14082fc4557b353,201,'{"id":"110619665847288192","token":"uAY6tZKEj4u0YJjgGd2-dg","sender":"alice","total":100,"count":3,"split":"fair","min_share":1,"created_at":"2025-01-28T12:00:00.385Z","starts_at":"2025-01-28T12:00:00.385Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.385Z","recipients":["bob","carol","小明"],"parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288192,NULL,8),
('call-16',0xeef0358d9fa6d03bba05564ac10c722d,201,'{"id":"110619665847288256","token":"PrFpkBSiLR9XG-_Obb3-sg","sender":"alice","total":100,"count":3,"split":"equal","min_share":1,"created_at":"2025-01-28T12:00:00.394Z","starts_at":"2025-01-28T12:00:00.394Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.394Z","payment_id":"pay-1","reference":"order-1","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288256,'pay-1',9),
('call-20',0x5ca5bef22a5660fea9f6a21a66d20836,201,'{"id":"110619665847288320","token":"-ZrBhznKQft3Of2Wo5OPXw","sender":"alice","total":100,"count":3,"split":"equal","min_share":1,"created_at":"2025-01-28T12:00:00.424Z","starts_at":"2025-01-28T12:00:00.424Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.424Z","payment_id":"pay-2","reference":"order-1","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288320,'pay-2',10),
('call-22',0xc59aaad1f51488dd860603f34ac72b74,201,'{"id":"110619665847288384","token":"RA_XXy5cMGlfBNecsUnxPQ","sender":"alice","total":100,"count":3,"split":"prizes","min_share":1,"prizes":[{"amount":80,"count":1},{"amount":10,"count":2}],"created_at":"2025-01-28T12:00:00.446Z","starts_at":"2025-01-28T12:00:00.446Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.446Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288384,NULL,12),
('call-26',0xc59aaad1f51488dd860603f34ac72b74,201,'{"id":"110619665847288448","token":"o43w7ygv84mlsrOdBB1yfA","sender":"alice","total":100,"count":3,"split":"prizes","min_share":1,"prizes":[{"amount":80,"count":1},{"amount":10,"count":2}],"created_at":"2025-01-28T12:00:00.474Z","starts_at":"2025-01-28T12:00:00.474Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.474Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288448,NULL,13),
('call-28',0x86f371348bada30a74b76d817e5d3246,201,'{"id":"110619665847288512","token":"-91ubmZ6whQR5xSaPmKwCg","sender":"alice","total":90,"count":3,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.486Z","starts_at":"2025-01-28T12:00:00.486Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.486Z","payment_id":"pay-3","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288512,'pay-3',14),
('call-30',0xe7820efa8d24db8f350664863ba9e34a,201,'{"id":"110619665847288576","token":"CKQrLXKAOMNHhQ9KqwiChA","sender":"alice","total":70,"count":7,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.499Z","starts_at":"2025-01-28T12:00:00.499Z","ttl_secs":3600,"expires_at":"2025-01-28T13:00:00.499Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288576,NULL,16),
('call-32',0xcffdbf5bc392d40c9398bd52de3b5063,201,'{"id":"110619665847288640","token":"N6B1ns3b2SkiZaryIGT7qA","sender":"alice","total":10,"count":1,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.511Z","starts_at":"2025-01-28T12:00:00.511Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.511Z","group":"family","parts":1,"attempts":1,"max_wins":1,"locked":true,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288640,NULL,17),
('call-33',0xd0f680905c90d0d01dddcfedeb1d66ac,201,'{"id":"110619665847288704","token":"4ebDfAJXQDuWTlphtYFvpA","sender":"alice","total":10,"count":1,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.517Z","starts_at":"2025-02-01T00:00:00.000Z","ttl_secs":86400,"expires_at":"2025-02-02T00:00:00.000Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"scheduled","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288704,NULL,18),
('call-34',0xe7867d0ece48ab04d6f27c5218529fcf,201,'{"id":"110622964382172096","balance":998710}',110622964382172096,NULL,NULL),
('call-35',0x70b67346de830d00180ec7fba194427e,409,'{"type":"urn:hongbao:insufficient_funds","title":"the balance is too small","status":409,"code":"insufficient_funds","detail":"the balance is 0, and this needs 5"}',NULL,NULL,NULL),
('call-4',0xc763c226483c32cddeeaf40e21602667,201,'{"id":"110619665847288000","token":"FPzbo9N3oBGnasu3V2LDkw","sender":"alice","total":100,"count":3,"split":"lucky","min_share":5,"max_share":60,"greeting":"🧧 ''\\\\</script>","created_at":"2025-01-28T12:00:00.299Z","starts_at":"2025-01-28T12:00:00.299Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.299Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288000,NULL,4),
('call-49',0x7c19af82f0ab804c13d964124c1a7b1c,201,'{"id":"110621882050412608","token":"piC26dQjTfXxcHjZv7O37Q","sender":"alice","total":800,"count":8,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.611Z","starts_at":"2025-01-28T12:00:00.611Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.611Z","parts":2,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110621882050412608,NULL,33),
('call-56',0x6e54c24e2d08ceb9159b63e6b3999b81,201,'{"id":"110619665847289472","token":"1hR-GF2VVUjLyKyVWlqm4w","sender":"alice","total":900,"count":90,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.635Z","starts_at":"2025-01-28T11:00:00.000Z","ttl_secs":86400,"expires_at":"2025-01-29T11:00:00.000Z","parts":1,"attempts":20,"max_wins":20,"win_rate":0.5,"release_per_sec":1000000,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847289472,NULL,34),
('call-57',0xbd1ab4db8275dd62c777ecc874f96eff,201,'{"id":"110622964382172864","valid_secs":86400,"min_spend":50,"merchants":["shop"]}',110622964382172864,NULL,NULL),
('call-59',0xd45a5c42d7334b5c53cdb3d8d6e72e10,201,'{"id":"110619665847289600","token":"-tzwhk1C_H8j88E94tdSyg","sender":"alice","total":400,"count":4,"split":"equal","min_share":1,"created_at":"2025-01-28T12:00:00.665Z","starts_at":"2025-01-28T12:00:00.665Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.665Z","parts":1,"attempts":4,"max_wins":4,"coupon_template":"110622964382172864","locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847289600,NULL,37),
('call-64',0xf08ccce0a6a9c6f448f793a1728c51b9,201,'{"id":"110622964382172992","valid_secs":3600}',110622964382172992,NULL,NULL),
('call-66',0x45fffa02b51057a1e77c07e8b96cfc10,201,'{"id":"110619665847289728","token":"ZVzzq3dRpbA4X_ihPacNOw","sender":"alice","total":400,"count":4,"split":"equal","min_share":1,"created_at":"2025-01-28T12:00:00.739Z","starts_at":"2025-01-28T12:00:00.739Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.739Z","payment_id":"pay-4","parts":1,"attempts":4,"max_wins":4,"coupon_template":"110622964382172992","locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847289728,'pay-4',40),
('call-71',0xfd9e2bfff540d908b4b8af66c15ec5a0,201,'{"id":"110622964382173120","user":"dora","merchant":"shop","amount":250,"covered":250,"due":0,"coupons":[{"id":"110619665847289600-1","amount":100},{"id":"110619665847289600-2","amount":100},{"id":"110619665847289600-3","amount":50}],"refunded":0,"reference":"cart","at":"2025-01-28T12:00:00.787Z"}',110622964382173120,NULL,NULL),
('call-72',0xbf8ffa52581ffa7a1e032cde4790a720,201,'{"id":"110622964382173184","redemption":"110622964382173120","amount":70,"cash":0,"coupons":[{"id":"110619665847289600-3","amount":50},{"id":"110619665847289600-2","amount":20}],"expired":0}',110622964382173184,NULL,NULL),
('call-73',0x36c45fb98f231e8cc4406cc41b5a032c,201,'{"id":"110622964382173248","user":"emil","merchant":"shop","amount":250,"covered":250,"due":0,"coupons":[{"id":"110619665847289728-1","amount":100},{"id":"110619665847289728-2","amount":100},{"id":"110619665847289728-3","amount":50}],"refunded":0,"reference":"cart","at":"2025-01-28T12:00:00.793Z"}',110622964382173248,NULL,NULL),
('call-74',0x8b3a251f67167bb435f9f29e64fa9a3a,201,'{"id":"110622964382173312","redemption":"110622964382173248","amount":70,"cash":0,"coupons":[{"id":"110619665847289728-3","amount":50},{"id":"110619665847289728-2","amount":20}],"expired":0}',110622964382173312,NULL,NULL),
('call-75',0xf4fe61bec0b3872609ac3e8d920be3b4,201,'{"id":"110620765358917824","token":"uZn-M4ysWOKwhKeWJDYPwg","stock":5,"per_user_limit":1,"created_at":"2025-01-28T12:00:00.798Z","starts_at":"2025-01-28T12:00:00.798Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.798Z","hold_secs":3600,"reference":"sku","state":"open","available":5,"held":0,"sold":0}',110620765358917824,NULL,46),
('call-79',0x04915e857a2777fbd0f9aecf24767b58,201,'{"id":"110620765358917888","token":"NujgGFrg58ISjFisyhOFzA","stock":1,"per_user_limit":1,"created_at":"2025-01-28T12:00:00.817Z","starts_at":"2025-01-28T12:00:00.817Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.817Z","hold_secs":900,"state":"open","available":1,"held":0,"sold":0}',110620765358917888,NULL,48),
('call-8',0xc763c226483c32cddeeaf40e21602667,201,'{"id":"110619665847288064","token":"LD9LyJjVEDHI1fSlzImjIw","sender":"alice","total":100,"count":3,"split":"lucky","min_share":5,"max_share":60,"greeting":"🧧 ''\\\\</script>","created_at":"2025-01-28T12:00:00.348Z","starts_at":"2025-01-28T12:00:00.348Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.348Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288064,NULL,5),
('together-0',0x4f4cb09effd8505674f1be202d8c942c,201,'{"id":"110619665847288832","token":"eGhLGXt3pO8NsIlRiSn17w","sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.527Z","starts_at":"2025-01-28T12:00:00.527Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.527Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288832,NULL,21),
('together-1',0x4f4cb09effd8505674f1be202d8c942c,201,'{"id":"110619665847288896","token":"rgEA9pOuoqxX0Wh1Do-Ihw","sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.527Z","starts_at":"2025-01-28T12:00:00.527Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.527Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288896,NULL,21),
('together-2',0x4f4cb09effd8505674f1be202d8c942c,201,'{"id":"110619665847288960","token":"JbS-QAL6kjPTcVbUZ0eoEw","sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.527Z","starts_at":"2025-01-28T12:00:00.527Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.527Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288960,NULL,21),
('together-3',0x4f4cb09effd8505674f1be202d8c942c,201,'{"id":"110619665847289024","token":"u_JYxAK7qCb4Ui-fHioYnA","sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.527Z","starts_at":"2025-01-28T12:00:00.527Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.527Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847289024,NULL,21),
('together-4',0x4f4cb09effd8505674f1be202d8c942c,201,'{"id":"110619665847289088","token":"OWeFkGNj18c6mMeGyUQAmA","sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.527Z","starts_at":"2025-01-28T12:00:00.527Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.527Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847289088,NULL,21),
('together-5',0x4f4cb09effd8505674f1be202d8c942c,201,'{"id":"110619665847289152","token":"iiQzeZTJuTwPb_-0jj5FIQ","sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.527Z","starts_at":"2025-01-28T12:00:00.527Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.527Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847289152,NULL,21),
('together-6',0x4f4cb09effd8505674f1be202d8c942c,201,'{"id":"110619665847289216","token":"VuBkATX_NGjOG1oNC94NrA","sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.527Z","starts_at":"2025-01-28T12:00:00.527Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.527Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847289216,NULL,21),
('together-7',0x4f4cb09effd8505674f1be202d8c942c,201,'{"id":"110619665847289280","token":"kt445KYLRBSeccKn1OpJxw","sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.527Z","starts_at":"2025-01-28T12:00:00.527Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.527Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847289280,NULL,21),
('together-8',0x4f4cb09effd8505674f1be202d8c942c,201,'{"id":"110619665847289344","token":"X15YROOPQFG0-b_4qh9IyA","sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.527Z","starts_at":"2025-01-28T12:00:00.527Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.527Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847289344,NULL,21),
('together-9',0x4f4cb09effd8505674f1be202d8c942c,201,'{"id":"110619665847289408","token":"6QsnDbH6WP-OI-Etecmh6Q","sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.527Z","starts_at":"2025-01-28T12:00:00.527Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.527Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847289408,NULL,21),
('unplaced',0xa4ab7d8defb1fe0707e23a4c0e41f7f0,201,'{"id":"110619665847290368","token":"2mujh-bm_LJGMWbDJjI3CQ","sender":"alice","total":17,"count":1,"split":"lucky","min_share":1,"created_at":"2025-01-28T15:00:00.063Z","starts_at":"2025-01-28T15:00:00.063Z","ttl_secs":86400,"expires_at":"2025-01-29T15:00:00.063Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847290368,NULL,54);

CREATE TABLE `outbox` (
  `id` bigint(20) unsigned NOT NULL AUTO_INCREMENT,
  `at` bigint(20) NOT NULL,
  `entries` int(10) unsigned NOT NULL,
  `pages` mediumtext CHARACTER SET utf8mb4 COLLATE utf8mb4_general_ci NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB AUTO_INCREMENT=68 DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO outbox VALUES
(67,1738076400752,1,'[[110619665847290304,0,1]]');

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
(110619665847288000,0,0,1,1142934764,0x00000000000000000000000000000000,0x3030d18794bcc214096c51cd3236d0c1,'[{"envelope":{"terms":{"sender":"alice","total":100,"count":3,"split":"lucky","min_share":5,"max_share":60,"greeting":"🧧 ''\\\\</script>","created_at":"2025-01-28T12:00:00.299Z","starts_at":"2025-01-28T12:00:00.299Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.299Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":100,"count":3}}}]'),
(110619665847288000,0,1,1,1142934764,0x3030d18794bcc214096c51cd3236d0c1,0xc249247d51a6494e538d337137d8ca1e,'[{"claims":{"at":1738065600312,"first":1,"shares":[["bob",25,1]]}}]'),
(110619665847288000,0,2,1,1142934764,0xc249247d51a6494e538d337137d8ca1e,0x5bb7eee98368c195e598d027c4acd63d,'[{"claims":{"at":1738065600323,"first":2,"shares":[["carol",60,1]]}}]'),
(110619665847288000,0,3,1,1142934764,0x5bb7eee98368c195e598d027c4acd63d,0x9f65b37fde4d1236d23dcc03f59d5db5,'[{"claims":{"at":1738065600335,"first":3,"shares":[["小明",15,1]]}}]'),
(110619665847288064,0,0,1,1142934764,0x00000000000000000000000000000000,0xf165fe027fd2da2149ed4c5b506e6f76,'[{"envelope":{"terms":{"sender":"alice","total":100,"count":3,"split":"lucky","min_share":5,"max_share":60,"greeting":"🧧 ''\\\\</script>","created_at":"2025-01-28T12:00:00.348Z","starts_at":"2025-01-28T12:00:00.348Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.348Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":100,"count":3}}}]'),
(110619665847288064,0,1,1,1142934764,0xf165fe027fd2da2149ed4c5b506e6f76,0xa7a3e6db8d65e49f78f6da09ecd12db1,'[{"claims":{"at":1738065600354,"first":1,"shares":[["bob",44,1]]}}]'),
(110619665847288128,0,0,1,1142934764,0x00000000000000000000000000000000,0x2454b96322d5cbc98fb573edfd86fc50,'[{"envelope":{"terms":{"sender":"alice","total":100,"count":3,"split":"fair","min_share":1,"created_at":"2025-01-28T12:00:00.359Z","starts_at":"2025-01-28T12:00:00.359Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.359Z","recipients":["bob","carol","小明"],"parts":1,"attempts":1,"max_wins":1},"pool":{"amount":100,"count":3}}}]'),
(110619665847288128,0,1,1,1142934764,0x2454b96322d5cbc98fb573edfd86fc50,0xc3397e96ea1e26de4d592980705f84f4,'[{"claims":{"at":1738065600365,"first":1,"shares":[["bob",6,1]]}}]'),
(110619665847288128,0,2,1,1142934764,0xc3397e96ea1e26de4d592980705f84f4,0x770ccf732f4e2c7d8cc4a8d4cb2f60ec,'[{"claims":{"at":1738065600375,"first":2,"shares":[["carol",37,1]]}}]'),
(110619665847288128,0,3,1,1142934764,0x770ccf732f4e2c7d8cc4a8d4cb2f60ec,0x6bca8a16270d228936827995fbf58972,'[{"claims":{"at":1738065600379,"first":3,"shares":[["小明",57,1]]}}]'),
(110619665847288192,0,0,1,1142934764,0x00000000000000000000000000000000,0x6f830e8a1668ea080af407f45693009d,'[{"envelope":{"terms":{"sender":"alice","total":100,"count":3,"split":"fair","min_share":1,"created_at":"2025-01-28T12:00:00.385Z","starts_at":"2025-01-28T12:00:00.385Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.385Z","recipients":["bob","carol","小明"],"parts":1,"attempts":1,"max_wins":1},"pool":{"amount":100,"count":3}}}]'),
(110619665847288192,0,1,1,1142934764,0x6f830e8a1668ea080af407f45693009d,0x1cabba0a577566aadd16b150b2addc59,'[{"claims":{"at":1738065600388,"first":1,"shares":[["bob",33,1]]}}]'),
(110619665847288256,0,0,1,1142934764,0x00000000000000000000000000000000,0x31371a226c846b612f074118bea44485,'[{"envelope":{"terms":{"sender":"alice","total":100,"count":3,"split":"equal","min_share":1,"created_at":"2025-01-28T12:00:00.394Z","starts_at":"2025-01-28T12:00:00.394Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.394Z","payment_id":"pay-1","reference":"order-1","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":100,"count":3}}}]'),
(110619665847288256,0,1,1,1142934764,0x31371a226c846b612f074118bea44485,0x1583530e3fe12e4b85e17bde2e0c8edb,'[{"claims":{"at":1738065600399,"first":1,"external":true,"shares":[["bob",33,1]]}}]'),
(110619665847288256,0,2,1,1142934764,0x1583530e3fe12e4b85e17bde2e0c8edb,0x2388fa2f1112742bd73b405a95111f2c,'[{"claims":{"at":1738065600407,"first":2,"external":true,"shares":[["carol",33,1]]}}]'),
(110619665847288256,0,3,1,1142934764,0x2388fa2f1112742bd73b405a95111f2c,0x870932b196cd4ac123df1d4eddb06427,'[{"claims":{"at":1738065600420,"first":3,"external":true,"shares":[["小明",34,1]]}}]'),
(110619665847288320,0,0,1,1142934764,0x00000000000000000000000000000000,0x7b6c2b426364eea30c0117349d97afc0,'[{"envelope":{"terms":{"sender":"alice","total":100,"count":3,"split":"equal","min_share":1,"created_at":"2025-01-28T12:00:00.424Z","starts_at":"2025-01-28T12:00:00.424Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.424Z","payment_id":"pay-2","reference":"order-1","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":100,"count":3}}}]'),
(110619665847288320,0,1,1,1142934764,0x7b6c2b426364eea30c0117349d97afc0,0x94b023130e37ee0e21114a0b654801ba,'[{"claims":{"at":1738065600436,"first":1,"external":true,"shares":[["bob",33,1]]}}]'),
(110619665847288384,0,0,1,1142934764,0x00000000000000000000000000000000,0x9e221c650aefe6c01c53e81062d18f04,'[{"envelope":{"terms":{"sender":"alice","total":100,"count":3,"split":"prizes","min_share":1,"prizes":[{"amount":80,"count":1},{"amount":10,"count":2}],"created_at":"2025-01-28T12:00:00.446Z","starts_at":"2025-01-28T12:00:00.446Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.446Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":100,"count":3,"tiers":[1,2]}}}]'),
(110619665847288384,0,1,1,1142934764,0x9e221c650aefe6c01c53e81062d18f04,0xa7ab57acdd36166ddce5055a53d43020,'[{"claims":{"at":1738065600457,"first":1,"shares":[["bob",10,1]]}}]'),
(110619665847288384,0,2,1,1142934764,0xa7ab57acdd36166ddce5055a53d43020,0xcc0b4a72d3ac008e8f04cbd07bd12f6d,'[{"claims":{"at":1738065600465,"first":2,"shares":[["carol",80,1]]}}]'),
(110619665847288384,0,3,1,1142934764,0xcc0b4a72d3ac008e8f04cbd07bd12f6d,0xc902092846a88b5b518439b8fed22195,'[{"claims":{"at":1738065600469,"first":3,"shares":[["小明",10,1]]}}]'),
(110619665847288448,0,0,1,1142934764,0x00000000000000000000000000000000,0x1fc035f2bdf87792a7afd8c719c3ff4d,'[{"envelope":{"terms":{"sender":"alice","total":100,"count":3,"split":"prizes","min_share":1,"prizes":[{"amount":80,"count":1},{"amount":10,"count":2}],"created_at":"2025-01-28T12:00:00.474Z","starts_at":"2025-01-28T12:00:00.474Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.474Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":100,"count":3,"tiers":[1,2]}}}]'),
(110619665847288448,0,1,1,1142934764,0x1fc035f2bdf87792a7afd8c719c3ff4d,0x095184b051307199e5c9045f13826d26,'[{"claims":{"at":1738065600479,"first":1,"shares":[["bob",80,1]]}}]'),
(110619665847288512,0,0,1,1142934764,0x00000000000000000000000000000000,0x8b50fb2eb327873c0f437f0992cddc32,'[{"envelope":{"terms":{"sender":"alice","total":90,"count":3,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.486Z","starts_at":"2025-01-28T12:00:00.486Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.486Z","payment_id":"pay-3","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":90,"count":3}}}]'),
(110619665847288512,0,1,1,1142934764,0x8b50fb2eb327873c0f437f0992cddc32,0x7a9c3a925334b4f0a26e6dd0cd7932b2,'[{"claims":{"at":1738065600490,"first":1,"external":true,"shares":[["bob",26,1]]}}]'),
(110619665847288512,0,2,1,1142934764,0x7a9c3a925334b4f0a26e6dd0cd7932b2,0xf81f2938da9438b135765fd4bd4b0deb,'[{"close":"cancelled"},{"refund":{"at":1738065600494,"sender":"alice","amount":64,"payment_id":"pay-3"}}]'),
(110619665847288576,0,0,1,1142934764,0x00000000000000000000000000000000,0x4d3070d629bd16091b1ee9767eaeb5bc,'[{"envelope":{"terms":{"sender":"alice","total":70,"count":7,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.499Z","starts_at":"2025-01-28T12:00:00.499Z","ttl_secs":3600,"expires_at":"2025-01-28T13:00:00.499Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":70,"count":7}}}]'),
(110619665847288576,0,1,1,1142934764,0x4d3070d629bd16091b1ee9767eaeb5bc,0x8bdeff25731373fb592f682a52149533,'[{"claims":{"at":1738065600504,"first":1,"shares":[["bob",16,1]]}}]'),
(110619665847288576,0,2,1,1142934764,0x8bdeff25731373fb592f682a52149533,0xe6ae4f51afcf2ee2004eadffff554d40,'[{"close":"expired"},{"refund":{"at":1738076400019,"sender":"alice","amount":54}}]'),
(110619665847288640,0,0,1,1142934764,0x00000000000000000000000000000000,0x08674c79776f8851c8a842095c7e0c43,'[{"envelope":{"terms":{"sender":"alice","total":10,"count":1,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.511Z","starts_at":"2025-01-28T12:00:00.511Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.511Z","group":"family","lock":"e6f1ae16a93de0a3238f7ceb9230428f","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":10,"count":1}}}]'),
(110619665847288704,0,0,1,1142934764,0x00000000000000000000000000000000,0x573d50129a8155bc2f1c1cd52ea8e6a4,'[{"envelope":{"terms":{"sender":"alice","total":10,"count":1,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.517Z","starts_at":"2025-02-01T00:00:00.000Z","ttl_secs":86400,"expires_at":"2025-02-02T00:00:00.000Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":10,"count":1}}}]'),
(110619665847288832,0,0,1,1142934764,0x00000000000000000000000000000000,0xeeedcc5c5d8085d0cb38705761e9bd46,'[{"envelope":{"terms":{"sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.527Z","starts_at":"2025-01-28T12:00:00.527Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.527Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":20,"count":2}}}]'),
(110619665847288896,0,0,1,1142934764,0x00000000000000000000000000000000,0x0022da670e476a8506f44450b5f4bcf4,'[{"envelope":{"terms":{"sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.527Z","starts_at":"2025-01-28T12:00:00.527Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.527Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":20,"count":2}}}]'),
(110619665847288896,0,1,1,1142934764,0x0022da670e476a8506f44450b5f4bcf4,0x4f4e5a961a0f149826d45aab1be3b9ec,'[{"claims":{"at":1738065600597,"first":1,"shares":[["bob",15,1]]}}]'),
(110619665847288896,0,2,1,1142934764,0x4f4e5a961a0f149826d45aab1be3b9ec,0x37bc640dc5b08a7776f99ea30c03dddb,'[{"claims":{"at":1738065600601,"first":2,"shares":[["carol",5,1]]}}]'),
(110619665847288960,0,0,1,1142934764,0x00000000000000000000000000000000,0x88375dde4e848891864a3f3d42caff7f,'[{"envelope":{"terms":{"sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.527Z","starts_at":"2025-01-28T12:00:00.527Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.527Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":20,"count":2}}}]'),
(110619665847288960,0,1,1,1142934764,0x88375dde4e848891864a3f3d42caff7f,0xeb581d9973715af5845de50d7619baea,'[{"close":"cancelled"},{"refund":{"at":1738065600607,"sender":"alice","amount":20}}]'),
(110619665847289024,0,0,1,1142934764,0x00000000000000000000000000000000,0xcaa26d477836f2c171cd79e9332947c6,'[{"envelope":{"terms":{"sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.527Z","starts_at":"2025-01-28T12:00:00.527Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.527Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":20,"count":2}}}]'),
(110619665847289024,0,1,1,1142934764,0xcaa26d477836f2c171cd79e9332947c6,0xfbb6d44aa7e744d6a771c8cb9f5ff96b,'[{"claims":{"at":1738065600609,"first":1,"shares":[["bob",15,1]]}}]'),
(110619665847289088,0,0,1,1142934764,0x00000000000000000000000000000000,0x815b0d749d7e7e589d7b8bb97917910d,'[{"envelope":{"terms":{"sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.527Z","starts_at":"2025-01-28T12:00:00.527Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.527Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":20,"count":2}}}]'),
(110619665847289152,0,0,1,1142934764,0x00000000000000000000000000000000,0xa3339ef2d5e4d55ae79d56409e6e1024,'[{"envelope":{"terms":{"sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.527Z","starts_at":"2025-01-28T12:00:00.527Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.527Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":20,"count":2}}}]'),
(110619665847289216,0,0,1,1142934764,0x00000000000000000000000000000000,0xcfcf485fd851d0ea4fca1843cf8190d2,'[{"envelope":{"terms":{"sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.527Z","starts_at":"2025-01-28T12:00:00.527Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.527Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":20,"count":2}}}]'),
(110619665847289280,0,0,1,1142934764,0x00000000000000000000000000000000,0x3bf5e1ba07b6504c2c8f41756fb001e7,'[{"envelope":{"terms":{"sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.527Z","starts_at":"2025-01-28T12:00:00.527Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.527Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":20,"count":2}}}]'),
(110619665847289344,0,0,1,1142934764,0x00000000000000000000000000000000,0x580c4345e1df150edc02e8c68a66004e,'[{"envelope":{"terms":{"sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.527Z","starts_at":"2025-01-28T12:00:00.527Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.527Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":20,"count":2}}}]'),
(110619665847289408,0,0,1,1142934764,0x00000000000000000000000000000000,0xc222058bb46347e96b1106df234d8d98,'[{"envelope":{"terms":{"sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.527Z","starts_at":"2025-01-28T12:00:00.527Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.527Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":20,"count":2}}}]'),
(110619665847289472,0,0,1,1142934764,0x00000000000000000000000000000000,0xe3eebb5263492cb8ccc7593cf9d436d8,'[{"envelope":{"terms":{"sender":"alice","total":900,"count":90,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.635Z","starts_at":"2025-01-28T11:00:00.000Z","ttl_secs":86400,"expires_at":"2025-01-29T11:00:00.000Z","parts":1,"attempts":20,"max_wins":20,"win_rate":0.5,"release_per_sec":1000000},"pool":{"amount":900,"count":90}}}]'),
(110619665847289472,0,1,1,1142934764,0xe3eebb5263492cb8ccc7593cf9d436d8,0xb87a54609c1b454e0f5dfee7983545b1,'[{"claims":{"at":1738065600637,"first":1,"shares":[["bob",17,1]]}}]'),
(110619665847289472,0,2,1,1142934764,0xb87a54609c1b454e0f5dfee7983545b1,0x9424d9023156bae8b25097574cc03fa9,'[{"claims":{"at":1738065600638,"first":2,"shares":[["bob",3,2]]}}]'),
(110619665847289472,0,3,1,1142934764,0x9424d9023156bae8b25097574cc03fa9,0x19aa125fbc579fc4882924aef9014a3d,'[{"claims":{"at":1738065600641,"first":3,"shares":[["bob",17,3]]}}]'),
(110619665847289472,0,4,1,1142934764,0x19aa125fbc579fc4882924aef9014a3d,0x2ed412c2b914b2536a29aaf5722e8edf,'[{"claims":{"at":1738065600643,"first":4,"shares":[["bob",7,5]]}}]'),
(110619665847289472,0,5,1,1142934764,0x2ed412c2b914b2536a29aaf5722e8edf,0xbe76239e4cc6b68f1e89463bb4bf2a74,'[{"claims":{"at":1738065600644,"first":5,"shares":[["bob",9,7]]}}]'),
(110619665847289472,0,6,1,1142934764,0xbe76239e4cc6b68f1e89463bb4bf2a74,0xfd818358981225dcbe863a959adb76a0,'[{"claims":{"at":1738065600647,"first":6,"shares":[["bob",11,11]]}}]'),
(110619665847289472,0,7,1,1142934764,0xfd818358981225dcbe863a959adb76a0,0x0e78da3c22ff166ccc652e11126ab4bc,'[{"claims":{"at":1738065600648,"first":7,"shares":[["bob",12,12]]}}]'),
(110619665847289472,0,8,1,1142934764,0x0e78da3c22ff166ccc652e11126ab4bc,0xf738347761fb7980ff4075a9c03310f8,'[{"claims":{"at":1738065600651,"first":8,"shares":[["bob",6,14]]}}]'),
(110619665847289472,0,9,1,1142934764,0xf738347761fb7980ff4075a9c03310f8,0x8ffaf062c9c3c49a7feaaef564da59c0,'[{"claims":{"at":1738065600654,"first":9,"shares":[["bob",13,16]]}}]'),
(110619665847289472,0,10,1,1142934764,0x8ffaf062c9c3c49a7feaaef564da59c0,0x668726c4d374a87b5c315e39543d1a57,'[{"claims":{"at":1738065600655,"first":10,"shares":[["bob",6,17]]}}]'),
(110619665847289472,0,11,1,1142934764,0x668726c4d374a87b5c315e39543d1a57,0x29a734a58b912e1ca7e1bfd3069d57f9,'[{"claims":{"at":1738065600657,"first":11,"shares":[["bob",9,18]]}}]'),
(110619665847289472,0,12,1,1142934764,0x29a734a58b912e1ca7e1bfd3069d57f9,0x29c4dde6ff5068e6e07eb7393ce2c7c1,'[{"claims":{"at":1738065600658,"first":12,"shares":[["bob",19,19]]}}]'),
(110619665847289472,0,13,1,1142934764,0x29c4dde6ff5068e6e07eb7393ce2c7c1,0xf4298283941d30685578b96b94e62bfd,'[{"claims":{"at":1738065600659,"first":13,"shares":[["bob",1,20]]}}]'),
(110619665847289600,0,0,1,1142934764,0x00000000000000000000000000000000,0xc62ef38f7bbaf865bd76928c7c7290ad,'[{"envelope":{"terms":{"sender":"alice","total":400,"count":4,"split":"equal","min_share":1,"created_at":"2025-01-28T12:00:00.665Z","starts_at":"2025-01-28T12:00:00.665Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.665Z","parts":1,"attempts":4,"max_wins":4,"coupon_template":"110622964382172864"},"pool":{"amount":400,"count":4}}}]'),
(110619665847289600,0,1,1,1142934764,0xc62ef38f7bbaf865bd76928c7c7290ad,0x1767345b192829812fba502332f00f9f,'[{"claims":{"at":1738065600667,"first":1,"coupon":"110622964382172864","shares":[["dora",100,1]]}}]'),
(110619665847289600,0,2,1,1142934764,0x1767345b192829812fba502332f00f9f,0x8571628efce3debd29747ef1906d5262,'[{"claims":{"at":1738065600670,"first":2,"coupon":"110622964382172864","shares":[["dora",100,2]]}}]'),
(110619665847289600,0,3,1,1142934764,0x8571628efce3debd29747ef1906d5262,0xeb94ad79767fef879769db1cc8043ccc,'[{"claims":{"at":1738065600672,"first":3,"coupon":"110622964382172864","shares":[["dora",100,3]]}}]'),
(110619665847289600,0,4,1,1142934764,0xeb94ad79767fef879769db1cc8043ccc,0xf881c766cee48e7d54a9aed5179f965d,'[{"claims":{"at":1738065600675,"first":4,"coupon":"110622964382172864","shares":[["dora",100,4]]}}]'),
(110619665847289728,0,0,1,1142934764,0x00000000000000000000000000000000,0x25312ef1890187a3f762de9473b94b5b,'[{"envelope":{"terms":{"sender":"alice","total":400,"count":4,"split":"equal","min_share":1,"created_at":"2025-01-28T12:00:00.739Z","starts_at":"2025-01-28T12:00:00.739Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.739Z","payment_id":"pay-4","parts":1,"attempts":4,"max_wins":4,"coupon_template":"110622964382172992"},"pool":{"amount":400,"count":4}}}]'),
(110619665847289728,0,1,1,1142934764,0x25312ef1890187a3f762de9473b94b5b,0x490400d0ea81442829976b967e7629f9,'[{"claims":{"at":1738065600743,"first":1,"external":true,"coupon":"110622964382172992","shares":[["emil",100,1]]}}]'),
(110619665847289728,0,2,1,1142934764,0x490400d0ea81442829976b967e7629f9,0x1772e01055a102536fcc9540683628f4,'[{"claims":{"at":1738065600747,"first":2,"external":true,"coupon":"110622964382172992","shares":[["emil",100,2]]}}]'),
(110619665847289728,0,3,1,1142934764,0x1772e01055a102536fcc9540683628f4,0x6e6e0d31f34548ed9460f16f18bb9e5c,'[{"claims":{"at":1738065600748,"first":3,"external":true,"coupon":"110622964382172992","shares":[["emil",100,3]]}}]'),
(110619665847289728,0,4,1,1142934764,0x6e6e0d31f34548ed9460f16f18bb9e5c,0x107c45dc8867844779199ae5ccbacf3c,'[{"claims":{"at":1738065600750,"first":4,"external":true,"coupon":"110622964382172992","shares":[["emil",100,4]]}}]'),
(110619665847290176,0,0,1,1142934764,0x00000000000000000000000000000000,0x334c76bc3c85e3aa266996c29a32c40a,'[{"envelope":{"terms":{"sender":"alice","total":30,"count":1,"split":"lucky","min_share":1,"created_at":"2025-01-28T15:00:00.605Z","starts_at":"2025-01-28T15:00:00.605Z","ttl_secs":86400,"expires_at":"2025-01-29T15:00:00.605Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":30,"count":1}}}]'),
(110619665847290176,0,1,1,1142934764,0x334c76bc3c85e3aa266996c29a32c40a,0xfb157e7685525eb25ad471cb2365fd44,'[{"frozen":true}]'),
(110619665847290240,0,0,1,1142934764,0x00000000000000000000000000000000,0x7f2f61e725920e407afb5ed41c32a77c,'[{"envelope":{"terms":{"sender":"alice","total":11,"count":1,"split":"lucky","min_share":1,"created_at":"2025-01-28T15:00:00.675Z","starts_at":"2025-01-28T15:00:00.675Z","ttl_secs":86400,"expires_at":"2025-01-29T15:00:00.675Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":11,"count":1}}}]'),
(110619665847290240,0,1,1,1142934764,0x7f2f61e725920e407afb5ed41c32a77c,0xca25eb64573046c994d3abe3f86e0905,'[{"claims":{"at":1738076400688,"first":1,"shares":[["patient",11,1]]}}]'),
(110619665847290304,0,0,1,1142934764,0x00000000000000000000000000000000,0xa178f4e235688078840276d1b9934ed7,'[{"envelope":{"terms":{"sender":"alice","total":13,"count":1,"split":"lucky","min_share":1,"created_at":"2025-01-28T15:00:00.681Z","starts_at":"2025-01-28T15:00:00.681Z","ttl_secs":86400,"expires_at":"2025-01-29T15:00:00.681Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":13,"count":1}}}]'),
(110619665847290304,0,1,1,1142934764,0xa178f4e235688078840276d1b9934ed7,0x30ccb5e99a1dba2acd460986131aa55e,'[{"claims":{"at":1738076400752,"first":1,"shares":[["patient",13,1]]}}]'),
(110620765358917824,0,0,1,1142934764,0x00000000000000000000000000000000,0x2bcf644245f1b28578118c1a936b1f2d,'[{"sale":{"stock":5,"per_user_limit":1,"created_at":"2025-01-28T12:00:00.798Z","starts_at":"2025-01-28T12:00:00.798Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.798Z","hold_secs":3600,"reference":"sku"}}]'),
(110620765358917824,0,1,1,1142934764,0x2bcf644245f1b28578118c1a936b1f2d,0x90de186bbaad5cf30ddc04962238e689,'[{"holds":{"at":1738065600800,"sequence":1,"first":1,"hold_secs":3600,"orders":[["bob",1,12192238057576749057,"bob"]]}}]'),
(110620765358917824,0,2,1,1142934764,0x90de186bbaad5cf30ddc04962238e689,0x4119e23dbd52b0019bcc1dafe5c42254,'[{"steps":{"at":1738065600804,"sequence":2,"step":"order_confirmed","orders":[[1,"bob",1,"bob"]]}}]'),
(110620765358917824,0,3,1,1142934764,0x4119e23dbd52b0019bcc1dafe5c42254,0xaebbf0f7c5f5676d4eddebc4477edb61,'[{"holds":{"at":1738065600805,"sequence":3,"first":2,"hold_secs":3600,"orders":[["carol",1,15341280722822780142,"carol"]]}}]'),
(110620765358917824,0,4,1,1142934764,0xaebbf0f7c5f5676d4eddebc4477edb61,0xcb32f8c2afe1c74c71e39d6406d3f21c,'[{"steps":{"at":1738065600811,"sequence":4,"step":"order_cancelled","orders":[[2,"carol",1,"carol"]]}}]'),
(110620765358917824,0,5,1,1142934764,0xcb32f8c2afe1c74c71e39d6406d3f21c,0x9bb44a2a3c788a9ddafdde56c912ade5,'[{"holds":{"at":1738065600813,"sequence":5,"first":3,"hold_secs":3600,"orders":[["dora",1,7808533509321192333,"dora"]]}}]'),
(110620765358917824,0,6,1,1142934764,0x9bb44a2a3c788a9ddafdde56c912ade5,0xd0c000058ebb5b50193ca6850895901a,'[{"steps":{"at":1738065600814,"sequence":6,"step":"order_extended","expires_at":"2025-01-28T13:00:00.814Z","orders":[[3,"dora",1,"dora"]]}}]'),
(110620765358917824,0,7,1,1142934764,0xd0c000058ebb5b50193ca6850895901a,0x0c7d2c7b9546235cc7f89bc2f42dea6c,'[{"steps":{"at":1738076400016,"sequence":7,"step":"order_expired","orders":[[3,"dora",1,"dora"]]}}]'),
(110620765358917824,0,8,1,1142934764,0x0c7d2c7b9546235cc7f89bc2f42dea6c,0x133a3e9c98d6a967a4b1c2b03cd492d7,'[{"holds":{"at":1738076400047,"sequence":8,"first":4,"hold_secs":3600,"orders":[["emil",1,1133839527854115028,"emil"]]}}]'),
(110620765358917824,0,9,1,1142934764,0x133a3e9c98d6a967a4b1c2b03cd492d7,0xade9533029d1f47dfec739680ba05d4e,'[{"steps":{"at":1738076400049,"sequence":9,"step":"order_extended","expires_at":"2025-01-28T17:00:00.049Z","orders":[[4,"emil",1,"emil"]]}}]'),
(110620765358917888,0,0,1,1142934764,0x00000000000000000000000000000000,0x190f1f0bf822ccdbb98a13a7463723e4,'[{"sale":{"stock":1,"per_user_limit":1,"created_at":"2025-01-28T12:00:00.817Z","starts_at":"2025-01-28T12:00:00.817Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.817Z","hold_secs":900}}]'),
(110620765358917888,0,1,1,1142934764,0x190f1f0bf822ccdbb98a13a7463723e4,0x6da3e317c376a558d8f4e0993d9f090a,'[{"close":"cancelled"}]'),
(110621882050412608,0,0,1,1142934764,0x00000000000000000000000000000000,0x9d5686f0e7113d13b0257e51f5e2b67d,'[{"envelope":{"terms":{"sender":"alice","total":800,"count":8,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.611Z","starts_at":"2025-01-28T12:00:00.611Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.611Z","parts":2,"attempts":1,"max_wins":1},"pool":{"amount":400,"count":4}}}]'),
(110621882050412608,0,1,1,1142934764,0x9d5686f0e7113d13b0257e51f5e2b67d,0xd7cc376cba6c4fafdfb582a249274d3c,'[{"give":{"to":1,"pool":{"amount":200,"count":2}}}]'),
(110621882050412608,1,0,1,1142934764,0x00000000000000000000000000000000,0xcaaf410e6511e5804e2b829c385d60c9,'[{"envelope":{"terms":{"sender":"alice","total":800,"count":8,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.611Z","starts_at":"2025-01-28T12:00:00.611Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.611Z","parts":2,"attempts":1,"max_wins":1},"pool":{"amount":400,"count":4}}}]'),
(110621882050412608,1,1,1,1142934764,0xcaaf410e6511e5804e2b829c385d60c9,0x69321f76357307942a1dc9c80084059a,'[{"claims":{"at":1738065600613,"first":1,"shares":[["u4",23,1]]}}]'),
(110621882050412608,1,2,1,1142934764,0x69321f76357307942a1dc9c80084059a,0xb03c812abcb17404e760ab1ce44e2762,'[{"claims":{"at":1738065600619,"first":2,"shares":[["u6",94,1]]}}]'),
(110621882050412608,1,3,1,1142934764,0xb03c812abcb17404e760ab1ce44e2762,0x75d08c044349e6cfadfc4ed654792a28,'[{"claims":{"at":1738065600620,"first":3,"shares":[["u7",164,1]]}}]'),
(110621882050412608,1,4,1,1142934764,0x75d08c044349e6cfadfc4ed654792a28,0xe75a8d8398276e4d197ecbf5b30310e5,'[{"claims":{"at":1738065600623,"first":4,"shares":[["u9",119,1]]}}]'),
(110621882050412608,1,5,1,1142934764,0xe75a8d8398276e4d197ecbf5b30310e5,0x91404856dc064d1eac0e6457f6d7d67b,'[{"take":{"from":0,"pool":{"amount":200,"count":2}}},{"claims":{"at":1738065600628,"first":5,"shares":[["u16",3,1]]}}]'),
(110621882050412608,1,6,1,1142934764,0x91404856dc064d1eac0e6457f6d7d67b,0x53bb50a5ab19b87da882501d70704cdb,'[{"claims":{"at":1738065600631,"first":6,"shares":[["u17",197,1]]}}]');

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
(110338190870577280,0,0,1,3437220708,0x00000000000000000000000000000000,0x7f47767e483f318a9f956bdea45a5e32,'[{"envelope":{"terms":{"sender":"alice","total":100,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-27T12:00:00.075Z","starts_at":"2025-01-27T12:00:00.075Z","ttl_secs":86400,"expires_at":"2025-01-28T12:00:00.075Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":100,"count":2}}}]'),
(110338190870577280,0,1,1,3437220708,0x7f47767e483f318a9f956bdea45a5e32,0xce0ac7b4ba44465545cd969809273cf2,'[{"claims":{"at":1737979200094,"first":1,"shares":[["bob",56,1]]}}]'),
(110338190870577280,0,2,1,3437220708,0xce0ac7b4ba44465545cd969809273cf2,0xdc287f210681e6e845c5c37342771c9f,'[{"claims":{"at":1737979200118,"first":2,"shares":[["小明",44,1]]}}]');

CREATE TABLE `placements` (
  `id` bigint(20) unsigned NOT NULL,
  `at` bigint(20) NOT NULL,
  `pages` longblob NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO placements VALUES
(54,1738076400063,'[[110619665847290368,1,1142934764,309569266474802503023033048064177174231,[{"envelope":{"terms":{"sender":"alice","total":17,"count":1,"split":"lucky","min_share":1,"created_at":"2025-01-28T15:00:00.063Z","starts_at":"2025-01-28T15:00:00.063Z","ttl_secs":86400,"expires_at":"2025-01-29T15:00:00.063Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":17,"count":1}}}]]]');

CREATE TABLE `published` (
  `sale` bigint(20) unsigned NOT NULL,
  `first` bigint(20) unsigned NOT NULL,
  `last` bigint(20) unsigned NOT NULL,
  PRIMARY KEY (`sale`,`first`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO published VALUES
(110620765358917824,1,9);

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
(110622964382173120,'dora','shop',250,250,70,'[{"id":"110619665847289600-1","amount":100},{"id":"110619665847289600-2","amount":100},{"id":"110619665847289600-3","amount":50}]','cart',1738065600787),
(110622964382173248,'emil','shop',250,250,70,'[{"id":"110619665847289728-1","amount":100},{"id":"110619665847289728-2","amount":100},{"id":"110619665847289728-3","amount":50}]','cart',1738065600793);

CREATE TABLE `set_aside` (
  `id` bigint(20) unsigned NOT NULL,
  `part` tinyint(3) unsigned NOT NULL,
  `version` bigint(20) unsigned NOT NULL,
  PRIMARY KEY (`id`,`part`,`version`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO set_aside VALUES
(110619665847290240,0,1);

CREATE TABLE `sponsors` (
  `envelope` bigint(20) unsigned NOT NULL,
  `user` varbinary(64) NOT NULL,
  `template` bigint(20) unsigned NOT NULL,
  `payment_id` varbinary(255) DEFAULT NULL,
  `reference` varbinary(255) DEFAULT NULL,
  PRIMARY KEY (`envelope`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO sponsors VALUES
(110619665847289600,'alice',110622964382172864,NULL,NULL),
(110619665847289728,'alice',110622964382172992,'pay-4',NULL);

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
('alice',996413,31,3851,0,0),
('bob',430,0,0,26,522),
('carol',182,0,0,5,215),
('dora',0,0,0,4,400),
('emil',0,0,0,4,400),
('shop',180,0,0,0,0),
('u16',3,0,0,1,3),
('u17',197,0,0,1,197),
('u4',23,0,0,1,23),
('u6',94,0,0,1,94),
('u7',164,0,0,1,164),
('u9',119,0,0,1,119),
('小明',126,0,0,5,160);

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
