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
(1,59),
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
('mallory',1,1738076400608,2),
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
(1,54,98,31,1,999500);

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
(110619665847289024,0,1,'dora',110622964382172288,100,0,0,1738152000463,0,1738152000463),
(110619665847289024,0,2,'dora',110622964382172288,100,20,0,1738152000469,0,1738152000469),
(110619665847289024,0,3,'dora',110622964382172288,100,100,0,1738152000473,0,1738152000473),
(110619665847289024,0,4,'dora',110622964382172288,100,100,0,1738152000476,0,1738152000476),
(110619665847289152,0,1,'emil',110622964382172416,100,0,0,1738069200524,1,NULL),
(110619665847289152,0,2,'emil',110622964382172416,100,0,20,1738069200529,1,NULL),
(110619665847289152,0,3,'emil',110622964382172416,100,0,100,1738069200532,1,NULL),
(110619665847289152,0,4,'emil',110622964382172416,100,0,100,1738069200535,1,NULL);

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
(110338190870577280,'alice',3,0,0,-100,0,1737979200033,2,NULL,NULL,NULL),
(110338190870577280,'bob',4,1,1,50,0,1737979200039,3,NULL,NULL,NULL),
(110338190870577280,'小明',4,1,2,50,0,1737979200048,4,NULL,NULL,NULL),
(110341489405460544,'alice',1,0,0,1000000,0,1737979200029,1,'bank-1',NULL,NULL),
(110619665847288000,'alice',3,0,0,-100,0,1738065600160,5,NULL,NULL,NULL),
(110619665847288000,'bob',4,1,1,56,0,1738065600165,10,NULL,NULL,NULL),
(110619665847288000,'carol',4,1,2,34,0,1738065600168,11,NULL,NULL,NULL),
(110619665847288000,'小明',4,1,3,10,0,1738065600170,12,NULL,NULL,NULL),
(110619665847288064,'alice',3,0,0,-100,0,1738065600173,6,NULL,NULL,NULL),
(110619665847288064,'bob',4,1,1,44,0,1738065600178,13,NULL,NULL,NULL),
(110619665847288128,'alice',3,0,0,-100,0,1738065600182,7,NULL,NULL,NULL),
(110619665847288128,'bob',4,1,1,29,0,1738065600190,14,NULL,NULL,NULL),
(110619665847288128,'carol',4,1,2,6,0,1738065600194,15,NULL,NULL,NULL),
(110619665847288128,'小明',4,1,3,65,0,1738065600198,16,NULL,NULL,NULL),
(110619665847288192,'alice',3,0,0,-100,0,1738065600203,8,NULL,NULL,NULL),
(110619665847288192,'bob',4,1,1,14,0,1738065600207,17,NULL,NULL,NULL),
(110619665847288256,'alice',3,0,0,-100,1,1738065600213,9,'order-1','pay-1',NULL),
(110619665847288256,'bob',4,1,1,34,1,1738065600218,23,NULL,NULL,NULL),
(110619665847288256,'carol',4,1,2,33,1,1738065600223,24,NULL,NULL,NULL),
(110619665847288256,'小明',4,1,3,33,1,1738065600228,25,NULL,NULL,NULL),
(110619665847288320,'alice',3,0,0,-100,1,1738065600233,18,'order-1','pay-2',NULL),
(110619665847288320,'bob',4,1,1,33,1,1738065600237,26,NULL,NULL,NULL),
(110619665847288384,'alice',3,0,0,-100,0,1738065600241,19,NULL,NULL,NULL),
(110619665847288384,'bob',4,1,1,10,0,1738065600244,27,NULL,NULL,NULL),
(110619665847288384,'carol',4,1,2,80,0,1738065600246,28,NULL,NULL,NULL),
(110619665847288384,'小明',4,1,3,10,0,1738065600248,29,NULL,NULL,NULL),
(110619665847288448,'alice',3,0,0,-100,0,1738065600253,20,NULL,NULL,NULL),
(110619665847288448,'bob',4,1,1,80,0,1738065600257,30,NULL,NULL,NULL),
(110619665847288512,'alice',3,0,0,-90,1,1738065600263,21,NULL,'pay-3',NULL),
(110619665847288512,'alice',5,0,0,78,1,1738065600271,32,NULL,'pay-3',NULL),
(110619665847288512,'bob',4,1,1,12,1,1738065600267,31,NULL,NULL,NULL),
(110619665847288576,'alice',3,0,0,-70,0,1738065600275,22,NULL,NULL,NULL),
(110619665847288576,'alice',5,0,0,51,0,1738076400026,91,NULL,NULL,NULL),
(110619665847288576,'bob',4,1,1,19,0,1738065600284,46,NULL,NULL,NULL),
(110619665847288640,'alice',3,0,0,-10,0,1738065600291,33,NULL,NULL,NULL),
(110619665847288704,'alice',3,0,0,-10,0,1738065600299,34,NULL,NULL,NULL),
(110619665847288832,'alice',3,0,0,-20,0,1738065600314,36,NULL,NULL,NULL),
(110619665847288833,'alice',3,0,0,-20,0,1738065600314,37,NULL,NULL,NULL),
(110619665847288833,'bob',4,1,1,10,0,1738065600364,48,NULL,NULL,NULL),
(110619665847288833,'carol',4,1,2,10,0,1738065600368,49,NULL,NULL,NULL),
(110619665847288834,'alice',3,0,0,-20,0,1738065600314,38,NULL,NULL,NULL),
(110619665847288834,'alice',5,0,0,20,0,1738065600373,50,NULL,NULL,NULL),
(110619665847288835,'alice',3,0,0,-20,0,1738065600314,39,NULL,NULL,NULL),
(110619665847288835,'bob',4,1,1,18,0,1738065600376,51,NULL,NULL,NULL),
(110619665847288836,'alice',3,0,0,-20,0,1738065600314,40,NULL,NULL,NULL),
(110619665847288837,'alice',3,0,0,-20,0,1738065600314,41,NULL,NULL,NULL),
(110619665847288838,'alice',3,0,0,-20,0,1738065600314,42,NULL,NULL,NULL),
(110619665847288839,'alice',3,0,0,-20,0,1738065600314,43,NULL,NULL,NULL),
(110619665847288840,'alice',3,0,0,-20,0,1738065600314,44,NULL,NULL,NULL),
(110619665847288841,'alice',3,0,0,-20,0,1738065600314,45,NULL,NULL,NULL),
(110619665847288896,'alice',3,0,0,-900,0,1738065600416,53,NULL,NULL,NULL),
(110619665847288896,'bob',4,1,1,8,0,1738065600421,59,NULL,NULL,NULL),
(110619665847288896,'bob',4,2,2,7,0,1738065600424,60,NULL,NULL,NULL),
(110619665847288896,'bob',4,3,3,4,0,1738065600428,61,NULL,NULL,NULL),
(110619665847288896,'bob',4,6,4,5,0,1738065600433,62,NULL,NULL,NULL),
(110619665847288896,'bob',4,10,5,2,0,1738065600438,63,NULL,NULL,NULL),
(110619665847288896,'bob',4,12,6,1,0,1738065600440,64,NULL,NULL,NULL),
(110619665847288896,'bob',4,15,7,18,0,1738065600444,65,NULL,NULL,NULL),
(110619665847288896,'bob',4,16,8,20,0,1738065600446,67,NULL,NULL,NULL),
(110619665847288896,'bob',4,20,9,2,0,1738065600452,68,NULL,NULL,NULL),
(110619665847289024,'alice',3,0,0,-400,0,1738065600458,66,NULL,NULL,NULL),
(110619665847289024,'dora',4,1,1,100,0,1738065600463,69,NULL,NULL,110622964382172288),
(110619665847289024,'dora',4,2,2,100,0,1738065600469,70,NULL,NULL,110622964382172288),
(110619665847289024,'dora',4,3,3,100,0,1738065600473,71,NULL,NULL,110622964382172288),
(110619665847289024,'dora',4,4,4,100,0,1738065600476,72,NULL,NULL,110622964382172288),
(110619665847289152,'alice',3,0,0,-400,1,1738065600518,73,NULL,'pay-4',NULL),
(110619665847289152,'alice',8,2,0,20,1,1738076400013,88,NULL,'pay-4',NULL),
(110619665847289152,'alice',8,3,0,100,1,1738076400013,89,NULL,'pay-4',NULL),
(110619665847289152,'alice',8,4,0,100,1,1738076400013,90,NULL,'pay-4',NULL),
(110619665847289152,'emil',4,1,1,100,1,1738065600524,74,NULL,NULL,110622964382172416),
(110619665847289152,'emil',4,2,2,100,1,1738065600529,75,NULL,NULL,110622964382172416),
(110619665847289152,'emil',4,3,3,100,1,1738065600532,76,NULL,NULL,110622964382172416),
(110619665847289152,'emil',4,4,4,100,1,1738065600535,77,NULL,NULL,110622964382172416),
(110619665847289600,'alice',3,0,0,-30,0,1738076400597,95,NULL,NULL,NULL),
(110619665847289664,'alice',3,0,0,-11,0,1738076400641,96,NULL,NULL,NULL),
(110619665847289728,'alice',3,0,0,-13,0,1738076400651,97,NULL,NULL,NULL),
(110619665847289792,'alice',3,0,0,-17,0,1738076400049,98,NULL,NULL,NULL),
(110621882050412608,'alice',3,0,0,-800,0,1738065600381,47,NULL,NULL,NULL),
(110621882050412608,'u16',4,1,5,141,0,1738065600409,57,NULL,NULL,NULL),
(110621882050412608,'u17',4,1,6,59,0,1738065600412,58,NULL,NULL,NULL),
(110621882050412608,'u4',4,1,1,66,0,1738065600387,52,NULL,NULL,NULL),
(110621882050412608,'u6',4,1,2,64,0,1738065600394,54,NULL,NULL,NULL),
(110621882050412608,'u7',4,1,3,211,0,1738065600398,55,NULL,NULL,NULL),
(110621882050412608,'u9',4,1,4,59,0,1738065600402,56,NULL,NULL,NULL),
(110622964382172096,'alice',2,0,0,-500,0,1738065600305,35,NULL,NULL,NULL),
(110622964382172544,'shop',6,0,0,250,0,1738065600569,78,'cart',NULL,NULL),
(110622964382172608,'shop',7,0,0,-70,0,1738065600574,79,NULL,NULL,NULL),
(110622964382172672,'shop',6,1,0,250,1,1738065600578,80,'cart',NULL,NULL),
(110622964382172736,'shop',7,1,0,-70,1,1738065600585,81,NULL,NULL,NULL);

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
(110619665847288000,0,3,0xd98fcce42f77014608547394865c69f7,0x2ed68479fe838e08af197854349418c5,0,0,1,NULL),
(110619665847288064,0,1,0x0a4868c17284efac19b729b80b2dce49,0x1258b602cc45fe340ad3cae54fbe9dad,56,2,0,1738152000173),
(110619665847288128,0,3,0xfc633f5dd747df488a1cc349bd733e56,0x2ef7d9159eb6a69896e82af6a4beed8e,0,0,1,NULL),
(110619665847288192,0,1,0x8af96bb051d5e875226588b4891a6fd6,0x70e4c0e129c1a14e3e895dd132d97cca,86,2,0,1738152000203),
(110619665847288256,0,3,0x9b4749608557683c838a05b5b0caad9c,0xaf5a0a709bc2a72dae28a8557cb294f0,0,0,1,NULL),
(110619665847288320,0,1,0x0a385426b167a9a3d2aed0e998496311,0x4c1d02918efc03eb427c1cca769f51b2,67,2,0,1738152000233),
(110619665847288384,0,3,0x189992f379308a342ec21ac1067b7a1f,0x7089404d209ba2149d490b3009fbd488,0,0,1,NULL),
(110619665847288448,0,1,0x1109ba8055b5f42f5935026375df924e,0x3f410771f8c9bb0bb8bd641a0753a84c,20,2,0,1738152000253),
(110619665847288512,0,2,0xc90df4d62b8f3adc7fcdb31a21c74c20,0x9eda8ce5d212b1fb089fc20082555510,0,2,3,NULL),
(110619665847288576,0,2,0x30c022e42980c82d75684fa7eda7b48a,0x71126eced4340deb77e3360c61ecc9b4,0,6,2,NULL),
(110619665847288640,0,0,0x00000000000000000000000000000000,0xfca7ce86894c05853d8bb431ca85343e,10,1,0,1738152000291),
(110619665847288704,0,0,0x00000000000000000000000000000000,0x264de93765c14318aa29ab93e47f1da3,10,1,0,1738454400000),
(110619665847288832,0,4,0x7f2ba44497cdc8605ed70d405bc44f61,0xe0a17a3851ba07fec1516c866b3ef2e1,142,17,0,1738152000314),
(110619665847288833,0,0,0x00000000000000000000000000000000,0x00000000000000000000000000000000,0,0,5,NULL),
(110619665847288834,0,0,0x00000000000000000000000000000000,0x00000000000000000000000000000000,0,0,5,NULL),
(110619665847288835,0,0,0x00000000000000000000000000000000,0x00000000000000000000000000000000,0,0,5,NULL),
(110619665847288836,0,0,0x00000000000000000000000000000000,0x00000000000000000000000000000000,0,0,5,NULL),
(110619665847288837,0,0,0x00000000000000000000000000000000,0x00000000000000000000000000000000,0,0,5,NULL),
(110619665847288838,0,0,0x00000000000000000000000000000000,0x00000000000000000000000000000000,0,0,5,NULL),
(110619665847288839,0,0,0x00000000000000000000000000000000,0x00000000000000000000000000000000,0,0,5,NULL),
(110619665847288840,0,0,0x00000000000000000000000000000000,0x00000000000000000000000000000000,0,0,5,NULL),
(110619665847288841,0,0,0x00000000000000000000000000000000,0x00000000000000000000000000000000,0,0,5,NULL),
(110619665847288896,0,9,0x9b8d1783744b731cb80d924afc0e8f50,0x48bbe66c83e85c864d948dfbf55ac0ea,833,81,0,1738148400000),
(110619665847289024,0,4,0x404204cb8d1e16f1045e8624cc14866c,0x4c361dd7f19f1ed983ddc649517e5c0f,0,0,1,NULL),
(110619665847289152,0,4,0xd48493d5b45b70a1bb1cd31cd1bbba49,0x7d4a6523cfa4a150326a76122f1f48d6,0,0,1,NULL),
(110619665847289600,0,1,0x64ce0f4cf1170aab62eccfc4aec175db,0x59846ea0c3b52671c0be5e69c501d975,30,1,4,NULL),
(110619665847289664,0,1,0xa8dbd0f3fddf6b9c2705d8b725f9f7d8,0x3cb5985dedb5e0a009055f1f95624abf,0,0,1,NULL),
(110619665847289728,0,1,0xb7c88d3aeaf330d316cd581ca9d8730a,0xa899d3669ba19bdde05d8ac5152262cd,0,0,1,NULL),
(110620765358917248,0,9,0xe489c19e0aa468a095348a9ceb1b9899,0x5dfad836bf6d3207930ffe7aed7ae1fc,0,3,0,1738083600058),
(110620765358917312,0,1,0x40b74b4fdae706a159567096a38a6b4d,0x2c7c5608d1e10eae7a655795c0ceb5b8,0,1,3,NULL),
(110621882050412608,0,1,0x48f255e790bf54bb7ce7a9842d15f8d7,0x4ce809c004b707612af051f770b56f6c,200,2,0,1738152000381),
(110621882050412608,1,6,0x5cc96944ac2aa65a472a86250bbb6de9,0xfe1ae249876057aae7a488f9a8c34a8d,0,0,0,1738152000381);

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
(110338190870577280,0,2,0x5f5308f89a8d65f7ebb88b15ea2c38fc,0x265406c25fd4ae0edc1f68d368f50612,0,0,1,NULL);

CREATE TABLE `events` (
  `last` bigint(20) unsigned NOT NULL,
  `first` bigint(20) unsigned NOT NULL,
  `at` bigint(20) NOT NULL,
  `body` mediumblob NOT NULL,
  PRIMARY KEY (`last`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO events VALUES
(1,1,1737979200029,'[{"e":{"k":"deposit","s":"110341489405460544","u":"alice","a":1000000,"t":1737979200029,"n":0,"p":0,"r":"bank-1"}}]'),
(2,2,1737979200033,'[{"e":{"k":"send","s":"110338190870577280","u":"alice","a":-100,"t":1737979200033,"n":0,"p":0}}]'),
(4,3,1737979200098,'[{"e":{"k":"claim","s":"110338190870577280","u":"bob","a":50,"t":1737979200039,"n":1,"p":1}},{"e":{"k":"claim","s":"110338190870577280","u":"小明","a":50,"t":1737979200048,"n":1,"p":2}}]'),
(5,5,1738065600160,'[{"e":{"k":"send","s":"110619665847288000","u":"alice","a":-100,"t":1738065600160,"n":0,"p":0}}]'),
(6,6,1738065600173,'[{"e":{"k":"send","s":"110619665847288064","u":"alice","a":-100,"t":1738065600173,"n":0,"p":0}}]'),
(7,7,1738065600182,'[{"e":{"k":"send","s":"110619665847288128","u":"alice","a":-100,"t":1738065600182,"n":0,"p":0}}]'),
(8,8,1738065600203,'[{"e":{"k":"send","s":"110619665847288192","u":"alice","a":-100,"t":1738065600203,"n":0,"p":0}}]'),
(9,9,1738065600213,'[{"e":{"k":"send","s":"110619665847288256","u":"alice","a":-100,"t":1738065600213,"n":0,"p":0,"x":true,"r":"order-1","y":"pay-1"}}]'),
(17,10,1738065600220,'[{"e":{"k":"claim","s":"110619665847288000","u":"bob","a":56,"t":1738065600165,"n":1,"p":1}},{"e":{"k":"claim","s":"110619665847288000","u":"carol","a":34,"t":1738065600168,"n":1,"p":2}},{"e":{"k":"claim","s":"110619665847288000","u":"小明","a":10,"t":1738065600170,"n":1,"p":3}},{"e":{"k":"claim","s":"110619665847288064","u":"bob","a":44,"t":1738065600178,"n":1,"p":1}},{"e":{"k":"claim","s":"110619665847288128","u":"bob","a":29,"t":1738065600190,"n":1,"p":1}},{"e":{"k":"claim","s":"110619665847288128","u":"carol","a":6,"t":1738065600194,"n":1,"p":2}},{"e":{"k":"claim","s":"110619665847288128","u":"小明","a":65,"t":1738065600198,"n":1,"p":3}},{"e":{"k":"claim","s":"110619665847288192","u":"bob","a":14,"t":1738065600207,"n":1,"p":1}}]'),
(18,18,1738065600233,'[{"e":{"k":"send","s":"110619665847288320","u":"alice","a":-100,"t":1738065600233,"n":0,"p":0,"x":true,"r":"order-1","y":"pay-2"}}]'),
(19,19,1738065600241,'[{"e":{"k":"send","s":"110619665847288384","u":"alice","a":-100,"t":1738065600241,"n":0,"p":0}}]'),
(20,20,1738065600253,'[{"e":{"k":"send","s":"110619665847288448","u":"alice","a":-100,"t":1738065600253,"n":0,"p":0}}]'),
(21,21,1738065600263,'[{"e":{"k":"send","s":"110619665847288512","u":"alice","a":-90,"t":1738065600263,"n":0,"p":0,"x":true,"y":"pay-3"}}]'),
(22,22,1738065600275,'[{"e":{"k":"send","s":"110619665847288576","u":"alice","a":-70,"t":1738065600275,"n":0,"p":0}}]'),
(32,23,1738065600280,'[{"e":{"k":"claim","s":"110619665847288256","u":"bob","a":34,"t":1738065600218,"n":1,"p":1,"x":true}},{"e":{"k":"claim","s":"110619665847288256","u":"carol","a":33,"t":1738065600223,"n":1,"p":2,"x":true}},{"e":{"k":"claim","s":"110619665847288256","u":"小明","a":33,"t":1738065600228,"n":1,"p":3,"x":true}},{"e":{"k":"claim","s":"110619665847288320","u":"bob","a":33,"t":1738065600237,"n":1,"p":1,"x":true}},{"e":{"k":"claim","s":"110619665847288384","u":"bob","a":10,"t":1738065600244,"n":1,"p":1}},{"e":{"k":"claim","s":"110619665847288384","u":"carol","a":80,"t":1738065600246,"n":1,"p":2}},{"e":{"k":"claim","s":"110619665847288384","u":"小明","a":10,"t":1738065600248,"n":1,"p":3}},{"e":{"k":"claim","s":"110619665847288448","u":"bob","a":80,"t":1738065600257,"n":1,"p":1}},{"e":{"k":"claim","s":"110619665847288512","u":"bob","a":12,"t":1738065600267,"n":1,"p":1,"x":true}},{"e":{"k":"refund","s":"110619665847288512","u":"alice","a":78,"t":1738065600271,"n":0,"p":0,"x":true,"y":"pay-3"}}]'),
(33,33,1738065600291,'[{"e":{"k":"send","s":"110619665847288640","u":"alice","a":-10,"t":1738065600291,"n":0,"p":0}}]'),
(34,34,1738065600299,'[{"e":{"k":"send","s":"110619665847288704","u":"alice","a":-10,"t":1738065600299,"n":0,"p":0}}]'),
(35,35,1738065600305,'[{"e":{"k":"withdrawal","s":"110622964382172096","u":"alice","a":-500,"t":1738065600305,"n":0,"p":0}}]'),
(45,36,1738065600314,'[{"e":{"k":"send","s":"110619665847288832","u":"alice","a":-20,"t":1738065600314,"n":0,"p":0}},{"e":{"k":"send","s":"110619665847288833","u":"alice","a":-20,"t":1738065600314,"n":0,"p":0}},{"e":{"k":"send","s":"110619665847288834","u":"alice","a":-20,"t":1738065600314,"n":0,"p":0}},{"e":{"k":"send","s":"110619665847288835","u":"alice","a":-20,"t":1738065600314,"n":0,"p":0}},{"e":{"k":"send","s":"110619665847288836","u":"alice","a":-20,"t":1738065600314,"n":0,"p":0}},{"e":{"k":"send","s":"110619665847288837","u":"alice","a":-20,"t":1738065600314,"n":0,"p":0}},{"e":{"k":"send","s":"110619665847288838","u":"alice","a":-20,"t":1738065600314,"n":0,"p":0}},{"e":{"k":"send","s":"110619665847288839","u":"alice","a":-20,"t":1738065600314,"n":0,"p":0}},{"e":{"k":"send","s":"110619665847288840","u":"alice","a":-20,"t":1738065600314,"n":0,"p":0}},{"e":{"k":"send","s":"110619665847288841","u":"alice","a":-20,"t":1738065600314,"n":0,"p":0}}]'),
(46,46,1738065600338,'[{"e":{"k":"claim","s":"110619665847288576","u":"bob","a":19,"t":1738065600284,"n":1,"p":1}}]'),
(47,47,1738065600381,'[{"e":{"k":"send","s":"110621882050412608","u":"alice","a":-800,"t":1738065600381,"n":0,"p":0}}]'),
(52,48,1738065600393,'[{"e":{"k":"claim","s":"110619665847288833","u":"bob","a":10,"t":1738065600364,"n":1,"p":1}},{"e":{"k":"claim","s":"110619665847288833","u":"carol","a":10,"t":1738065600368,"n":1,"p":2}},{"e":{"k":"refund","s":"110619665847288834","u":"alice","a":20,"t":1738065600373,"n":0,"p":0}},{"e":{"k":"claim","s":"110619665847288835","u":"bob","a":18,"t":1738065600376,"n":1,"p":1}},{"e":{"k":"claim","s":"110621882050412608","u":"u4","a":66,"t":1738065600387,"n":1,"p":1}}]'),
(53,53,1738065600416,'[{"e":{"k":"send","s":"110619665847288896","u":"alice","a":-900,"t":1738065600416,"n":0,"p":0}}]'),
(65,54,1738065600450,'[{"e":{"k":"claim","s":"110621882050412608","u":"u6","a":64,"t":1738065600394,"n":1,"p":2}},{"e":{"k":"claim","s":"110621882050412608","u":"u7","a":211,"t":1738065600398,"n":1,"p":3}},{"e":{"k":"claim","s":"110621882050412608","u":"u9","a":59,"t":1738065600402,"n":1,"p":4}},{"e":{"k":"claim","s":"110621882050412608","u":"u16","a":141,"t":1738065600409,"n":1,"p":5}},{"e":{"k":"claim","s":"110621882050412608","u":"u17","a":59,"t":1738065600412,"n":1,"p":6}},{"e":{"k":"claim","s":"110619665847288896","u":"bob","a":8,"t":1738065600421,"n":1,"p":1}},{"e":{"k":"claim","s":"110619665847288896","u":"bob","a":7,"t":1738065600424,"n":2,"p":2}},{"e":{"k":"claim","s":"110619665847288896","u":"bob","a":4,"t":1738065600428,"n":3,"p":3}},{"e":{"k":"claim","s":"110619665847288896","u":"bob","a":5,"t":1738065600433,"n":6,"p":4}},{"e":{"k":"claim","s":"110619665847288896","u":"bob","a":2,"t":1738065600438,"n":10,"p":5}},{"e":{"k":"claim","s":"110619665847288896","u":"bob","a":1,"t":1738065600440,"n":12,"p":6}},{"e":{"k":"claim","s":"110619665847288896","u":"bob","a":18,"t":1738065600444,"n":15,"p":7}}]'),
(66,66,1738065600458,'[{"e":{"k":"send","s":"110619665847289024","u":"alice","a":-400,"t":1738065600458,"n":0,"p":0}}]'),
(72,67,1738065600507,'[{"e":{"k":"claim","s":"110619665847288896","u":"bob","a":20,"t":1738065600446,"n":16,"p":8}},{"e":{"k":"claim","s":"110619665847288896","u":"bob","a":2,"t":1738065600452,"n":20,"p":9}},{"e":{"k":"claim","s":"110619665847289024","u":"dora","a":100,"t":1738065600463,"n":1,"p":1,"c":"110622964382172288"}},{"e":{"k":"claim","s":"110619665847289024","u":"dora","a":100,"t":1738065600469,"n":2,"p":2,"c":"110622964382172288"}},{"e":{"k":"claim","s":"110619665847289024","u":"dora","a":100,"t":1738065600473,"n":3,"p":3,"c":"110622964382172288"}},{"e":{"k":"claim","s":"110619665847289024","u":"dora","a":100,"t":1738065600476,"n":4,"p":4,"c":"110622964382172288"}}]'),
(73,73,1738065600518,'[{"e":{"k":"send","s":"110619665847289152","u":"alice","a":-400,"t":1738065600518,"n":0,"p":0,"x":true,"y":"pay-4"}}]'),
(77,74,1738065600562,'[{"e":{"k":"claim","s":"110619665847289152","u":"emil","a":100,"t":1738065600524,"n":1,"p":1,"x":true,"c":"110622964382172416"}},{"e":{"k":"claim","s":"110619665847289152","u":"emil","a":100,"t":1738065600529,"n":2,"p":2,"x":true,"c":"110622964382172416"}},{"e":{"k":"claim","s":"110619665847289152","u":"emil","a":100,"t":1738065600532,"n":3,"p":3,"x":true,"c":"110622964382172416"}},{"e":{"k":"claim","s":"110619665847289152","u":"emil","a":100,"t":1738065600535,"n":4,"p":4,"x":true,"c":"110622964382172416"}}]'),
(78,78,1738065600569,'[{"e":{"k":"redemption","s":"110622964382172544","u":"shop","a":250,"t":1738065600569,"n":0,"p":0,"r":"cart"}}]'),
(79,79,1738065600574,'[{"e":{"k":"redemption_refund","s":"110622964382172608","u":"shop","a":-70,"t":1738065600574,"n":0,"p":0}}]'),
(80,80,1738065600578,'[{"e":{"k":"redemption","s":"110622964382172672","u":"shop","a":250,"t":1738065600578,"n":1,"p":0,"x":true,"r":"cart"}}]'),
(81,81,1738065600585,'[{"e":{"k":"redemption_refund","s":"110622964382172736","u":"shop","a":-70,"t":1738065600585,"n":1,"p":0,"x":true}}]'),
(87,82,1738065600618,'[{"s":{"s":"110620765358917248","n":1,"k":"order_held","o":[1,"bob",1,"bob"],"t":1738065600595,"h":3600000}},{"s":{"s":"110620765358917248","n":2,"k":"order_confirmed","o":[1,"bob",1,"bob"],"t":1738065600599}},{"s":{"s":"110620765358917248","n":3,"k":"order_held","o":[2,"carol",1,"carol"],"t":1738065600602,"h":3600000}},{"s":{"s":"110620765358917248","n":4,"k":"order_cancelled","o":[2,"carol",1,"carol"],"t":1738065600605}},{"s":{"s":"110620765358917248","n":5,"k":"order_held","o":[3,"dora",1,"dora"],"t":1738065600608,"h":3600000}},{"s":{"s":"110620765358917248","n":6,"k":"order_extended","o":[3,"dora",1,"dora"],"t":1738065600611,"h":3600000}}]'),
(90,88,1738076400013,'[{"e":{"k":"coupon_expiry","s":"110619665847289152","u":"alice","a":20,"t":1738076400013,"n":2,"p":0,"x":true,"y":"pay-4"}},{"e":{"k":"coupon_expiry","s":"110619665847289152","u":"alice","a":100,"t":1738076400013,"n":3,"p":0,"x":true,"y":"pay-4"}},{"e":{"k":"coupon_expiry","s":"110619665847289152","u":"alice","a":100,"t":1738076400013,"n":4,"p":0,"x":true,"y":"pay-4"}}]'),
(94,91,1738076400073,'[{"e":{"k":"refund","s":"110619665847288576","u":"alice","a":51,"t":1738076400026,"n":0,"p":0}},{"s":{"s":"110620765358917248","n":7,"k":"order_expired","o":[3,"dora",1,"dora"],"t":1738076400026}},{"s":{"s":"110620765358917248","n":8,"k":"order_held","o":[4,"emil",1,"emil"],"t":1738076400052,"h":3600000}},{"s":{"s":"110620765358917248","n":9,"k":"order_extended","o":[4,"emil",1,"emil"],"t":1738076400058,"h":7200000}}]'),
(95,95,1738076400597,'[{"e":{"k":"send","s":"110619665847289600","u":"alice","a":-30,"t":1738076400597,"n":0,"p":0}}]'),
(96,96,1738076400641,'[{"e":{"k":"send","s":"110619665847289664","u":"alice","a":-11,"t":1738076400641,"n":0,"p":0}}]'),
(97,97,1738076400651,'[{"e":{"k":"send","s":"110619665847289728","u":"alice","a":-13,"t":1738076400651,"n":0,"p":0}}]'),
(98,98,1738076400049,'[{"e":{"k":"send","s":"110619665847289792","u":"alice","a":-17,"t":1738076400049,"n":0,"p":0}}]');

CREATE TABLE `flows` (
  `size_ms` bigint(20) NOT NULL,
  `starts_at` bigint(20) NOT NULL,
  `funded` decimal(36,0) NOT NULL,
  `claimed` decimal(36,0) NOT NULL,
  `refunded` decimal(36,0) NOT NULL,
  PRIMARY KEY (`size_ms`,`starts_at`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO flows VALUES
(1,1737979200033,100,0,0),
(1,1737979200039,0,50,0),
(1,1737979200048,0,50,0),
(1,1738065600160,100,0,0),
(1,1738065600165,0,56,0),
(1,1738065600168,0,34,0),
(1,1738065600170,0,10,0),
(1,1738065600173,100,0,0),
(1,1738065600178,0,44,0),
(1,1738065600182,100,0,0),
(1,1738065600190,0,29,0),
(1,1738065600194,0,6,0),
(1,1738065600198,0,65,0),
(1,1738065600203,100,0,0),
(1,1738065600207,0,14,0),
(1,1738065600213,100,0,0),
(1,1738065600218,0,34,0),
(1,1738065600223,0,33,0),
(1,1738065600228,0,33,0),
(1,1738065600233,100,0,0),
(1,1738065600237,0,33,0),
(1,1738065600241,100,0,0),
(1,1738065600244,0,10,0),
(1,1738065600246,0,80,0),
(1,1738065600248,0,10,0),
(1,1738065600253,100,0,0),
(1,1738065600257,0,80,0),
(1,1738065600263,90,0,0),
(1,1738065600267,0,12,0),
(1,1738065600271,0,0,78),
(1,1738065600275,70,0,0),
(1,1738065600284,0,19,0),
(1,1738065600291,10,0,0),
(1,1738065600299,10,0,0),
(1,1738065600314,200,0,0),
(1,1738065600364,0,10,0),
(1,1738065600368,0,10,0),
(1,1738065600373,0,0,20),
(1,1738065600376,0,18,0),
(1,1738065600381,800,0,0),
(1,1738065600387,0,66,0),
(1,1738065600394,0,64,0),
(1,1738065600398,0,211,0),
(1,1738065600402,0,59,0),
(1,1738065600409,0,141,0),
(1,1738065600412,0,59,0),
(1,1738065600416,900,0,0),
(1,1738065600421,0,8,0),
(1,1738065600424,0,7,0),
(1,1738065600428,0,4,0),
(1,1738065600433,0,5,0),
(1,1738065600438,0,2,0),
(1,1738065600440,0,1,0),
(1,1738065600444,0,18,0),
(1,1738065600446,0,20,0),
(1,1738065600452,0,2,0),
(1,1738065600458,400,0,0),
(1,1738065600463,0,100,0),
(1,1738065600469,0,100,0),
(1,1738065600473,0,100,0),
(1,1738065600476,0,100,0),
(1,1738065600518,400,0,0),
(1,1738065600524,0,100,0),
(1,1738065600529,0,100,0),
(1,1738065600532,0,100,0),
(1,1738065600535,0,100,0),
(1,1738076400026,0,0,51),
(1,1738076400049,17,0,0),
(1,1738076400597,30,0,0),
(1,1738076400641,11,0,0),
(1,1738076400651,13,0,0),
(1000,1737979200000,100,100,0),
(1000,1738065600000,3680,2107,98),
(1000,1738076400000,71,0,51),
(1000000,1737979000000,100,100,0),
(1000000,1738065000000,3680,2107,98),
(1000000,1738076000000,71,0,51),
(1000000000,1737000000000,100,100,0),
(1000000000,1738000000000,3751,2107,149);

CREATE TABLE `meta` (
  `name` varbinary(64) NOT NULL,
  `value` varbinary(255) NOT NULL,
  PRIMARY KEY (`name`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO meta VALUES
('currency','CNY'),
('exponent','2'),
('format','1'),
('id','ba41304e39b250b5fba4ef53406c84a0'),
('key 1142934764',''),
('key 3437220708',''),
('ledger','ba41304e39b250b5fba4ef53406c84a0'),
('money','real'),
('set','0'),
('set 0','ba41304e39b250b5fba4ef53406c84a0');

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
('call-1',0xd7b664a3a18daaeb1d0bea7a62fb02d6,201,'{"id":"110338190870577280","token":"iQygZg0JKm07_LUbQyxPJg","sender":"alice","total":100,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-27T12:00:00.033Z","starts_at":"2025-01-27T12:00:00.033Z","ttl_secs":86400,"expires_at":"2025-01-28T12:00:00.033Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110338190870577280,NULL,2,2),
('call-4',0xc763c226483c32cddeeaf40e21602667,201,'{"id":"110619665847288000","token":"FPzbo9N3oBGnasu3V2LDkw","sender":"alice","total":100,"count":3,"split":"lucky","min_share":5,"max_share":60,"greeting":"🧧 ''\\\\</script>","created_at":"2025-01-28T12:00:00.160Z","starts_at":"2025-01-28T12:00:00.160Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.160Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288000,NULL,4,3),
('call-8',0xc763c226483c32cddeeaf40e21602667,201,'{"id":"110619665847288064","token":"LD9LyJjVEDHI1fSlzImjIw","sender":"alice","total":100,"count":3,"split":"lucky","min_share":5,"max_share":60,"greeting":"🧧 ''\\\\</script>","created_at":"2025-01-28T12:00:00.173Z","starts_at":"2025-01-28T12:00:00.173Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.173Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288064,NULL,5,4),
('call-10',0xc06a90bef8efdf79f14082fc4557b353,201,'{"id":"110619665847288128","token":"GAY1te-_9GkMRL5Wzr8H8A","sender":"alice","total":100,"count":3,"split":"fair","min_share":1,"created_at":"2025-01-28T12:00:00.182Z","starts_at":"2025-01-28T12:00:00.182Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.182Z","recipients":["bob","carol","小明"],"parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288128,NULL,6,5),
('call-14',0xc06a90bef8efdf79f14082fc4557b353,201,'{"id":"110619665847288192","token":"uAY6tZKEj4u0YJjgGd2-dg","sender":"alice","total":100,"count":3,"split":"fair","min_share":1,"created_at":"2025-01-28T12:00:00.203Z","starts_at":"2025-01-28T12:00:00.203Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.203Z","recipients":["bob","carol","小明"],"parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288192,NULL,7,6),
('call-16',0xeef0358d9fa6d03bba05564ac10c722d,201,'{"id":"110619665847288256","token":"PrFpkBSiLR9XG-_Obb3-sg","sender":"alice","total":100,"count":3,"split":"equal","min_share":1,"created_at":"2025-01-28T12:00:00.213Z","starts_at":"2025-01-28T12:00:00.213Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.213Z","payment_id":"pay-1","reference":"order-1","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288256,'pay-1',8,7),
('call-20',0x5ca5bef22a5660fea9f6a21a66d20836,201,'{"id":"110619665847288320","token":"-ZrBhznKQft3Of2Wo5OPXw","sender":"alice","total":100,"count":3,"split":"equal","min_share":1,"created_at":"2025-01-28T12:00:00.233Z","starts_at":"2025-01-28T12:00:00.233Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.233Z","payment_id":"pay-2","reference":"order-1","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288320,'pay-2',10,8),
('call-22',0xc59aaad1f51488dd860603f34ac72b74,201,'{"id":"110619665847288384","token":"RA_XXy5cMGlfBNecsUnxPQ","sender":"alice","total":100,"count":3,"split":"prizes","min_share":1,"prizes":[{"amount":80,"count":1},{"amount":10,"count":2}],"created_at":"2025-01-28T12:00:00.241Z","starts_at":"2025-01-28T12:00:00.241Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.241Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288384,NULL,11,9),
('call-26',0xc59aaad1f51488dd860603f34ac72b74,201,'{"id":"110619665847288448","token":"o43w7ygv84mlsrOdBB1yfA","sender":"alice","total":100,"count":3,"split":"prizes","min_share":1,"prizes":[{"amount":80,"count":1},{"amount":10,"count":2}],"created_at":"2025-01-28T12:00:00.253Z","starts_at":"2025-01-28T12:00:00.253Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.253Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288448,NULL,12,10),
('call-28',0x86f371348bada30a74b76d817e5d3246,201,'{"id":"110619665847288512","token":"-91ubmZ6whQR5xSaPmKwCg","sender":"alice","total":90,"count":3,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.263Z","starts_at":"2025-01-28T12:00:00.263Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.263Z","payment_id":"pay-3","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288512,'pay-3',13,11),
('call-30',0xe7820efa8d24db8f350664863ba9e34a,201,'{"id":"110619665847288576","token":"CKQrLXKAOMNHhQ9KqwiChA","sender":"alice","total":70,"count":7,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.275Z","starts_at":"2025-01-28T12:00:00.275Z","ttl_secs":3600,"expires_at":"2025-01-28T13:00:00.275Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288576,NULL,14,12),
('call-32',0xcffdbf5bc392d40c9398bd52de3b5063,201,'{"id":"110619665847288640","token":"N6B1ns3b2SkiZaryIGT7qA","sender":"alice","total":10,"count":1,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.291Z","starts_at":"2025-01-28T12:00:00.291Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.291Z","group":"family","parts":1,"attempts":1,"max_wins":1,"locked":true,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288640,NULL,16,13),
('call-33',0xd0f680905c90d0d01dddcfedeb1d66ac,201,'{"id":"110619665847288704","token":"4ebDfAJXQDuWTlphtYFvpA","sender":"alice","total":10,"count":1,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.299Z","starts_at":"2025-02-01T00:00:00.000Z","ttl_secs":86400,"expires_at":"2025-02-02T00:00:00.000Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"scheduled","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288704,NULL,17,14),
('call-34',0xe7867d0ece48ab04d6f27c5218529fcf,201,'{"id":"110622964382172096","balance":998710}',110622964382172096,NULL,NULL,15),
('call-35',0x70b67346de830d00180ec7fba194427e,409,'{"type":"urn:hongbao:insufficient_funds","title":"the balance is too small","status":409,"code":"insufficient_funds","detail":"the balance is 0, and this needs 5"}',NULL,NULL,NULL,16),
('together-0',0x4f4cb09effd8505674f1be202d8c942c,201,'{"id":"110619665847288832","token":"eGhLGXt3pO8NsIlRiSn17w","sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.314Z","starts_at":"2025-01-28T12:00:00.314Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.314Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288832,NULL,20,17),
('together-1',0x4f4cb09effd8505674f1be202d8c942c,201,'{"id":"110619665847288833","token":"2BsRBm80vrraD7dCLkXKIQ","sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.314Z","starts_at":"2025-01-28T12:00:00.314Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.314Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288833,NULL,20,18),
('together-2',0x4f4cb09effd8505674f1be202d8c942c,201,'{"id":"110619665847288834","token":"eiVttEkpb-GzOixZlKEWtw","sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.314Z","starts_at":"2025-01-28T12:00:00.314Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.314Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288834,NULL,20,19),
('together-3',0x4f4cb09effd8505674f1be202d8c942c,201,'{"id":"110619665847288835","token":"Ezwu6cNUl1caVP-dzuZAnA","sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.314Z","starts_at":"2025-01-28T12:00:00.314Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.314Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288835,NULL,20,20),
('together-4',0x4f4cb09effd8505674f1be202d8c942c,201,'{"id":"110619665847288836","token":"c5BIDYxcM0GuNRjikUbUZA","sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.314Z","starts_at":"2025-01-28T12:00:00.314Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.314Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288836,NULL,20,21),
('together-5',0x4f4cb09effd8505674f1be202d8c942c,201,'{"id":"110619665847288837","token":"2XzwRyZRukku_fjKX4Y0tg","sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.314Z","starts_at":"2025-01-28T12:00:00.314Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.314Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288837,NULL,20,22),
('together-6',0x4f4cb09effd8505674f1be202d8c942c,201,'{"id":"110619665847288838","token":"pUwHTtTHBN93QvcH3WaOEw","sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.314Z","starts_at":"2025-01-28T12:00:00.314Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.314Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288838,NULL,20,23),
('together-7',0x4f4cb09effd8505674f1be202d8c942c,201,'{"id":"110619665847288839","token":"MsdSQnWnmB0XWV-5GJoEMg","sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.314Z","starts_at":"2025-01-28T12:00:00.314Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.314Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288839,NULL,20,24),
('together-8',0x4f4cb09effd8505674f1be202d8c942c,201,'{"id":"110619665847288840","token":"quf9-XixttxxZt8CvM65dg","sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.314Z","starts_at":"2025-01-28T12:00:00.314Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.314Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288840,NULL,20,25),
('together-9',0x4f4cb09effd8505674f1be202d8c942c,201,'{"id":"110619665847288841","token":"GQ1-veKaTOfikgJ9ccq4mg","sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.314Z","starts_at":"2025-01-28T12:00:00.314Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.314Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288841,NULL,20,26),
('call-49',0x7c19af82f0ab804c13d964124c1a7b1c,201,'{"id":"110621882050412608","token":"piC26dQjTfXxcHjZv7O37Q","sender":"alice","total":800,"count":8,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.381Z","starts_at":"2025-01-28T12:00:00.381Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.381Z","parts":2,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110621882050412608,NULL,32,27),
('call-56',0x6e54c24e2d08ceb9159b63e6b3999b81,201,'{"id":"110619665847288896","token":"rgEA9pOuoqxX0Wh1Do-Ihw","sender":"alice","total":900,"count":90,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.416Z","starts_at":"2025-01-28T11:00:00.000Z","ttl_secs":86400,"expires_at":"2025-01-29T11:00:00.000Z","parts":1,"attempts":20,"max_wins":20,"win_rate":0.5,"release_per_sec":1000000,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847288896,NULL,34,28),
('call-57',0xbd1ab4db8275dd62c777ecc874f96eff,201,'{"id":"110622964382172288","valid_secs":86400,"min_spend":50,"merchants":["shop"]}',110622964382172288,NULL,NULL,29),
('call-59',0x408e92351176f806d79127037b2d5df8,201,'{"id":"110619665847289024","token":"u_JYxAK7qCb4Ui-fHioYnA","sender":"alice","total":400,"count":4,"split":"equal","min_share":1,"created_at":"2025-01-28T12:00:00.458Z","starts_at":"2025-01-28T12:00:00.458Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.458Z","parts":1,"attempts":4,"max_wins":4,"coupon_template":"110622964382172288","locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847289024,NULL,37,30),
('call-64',0xf08ccce0a6a9c6f448f793a1728c51b9,201,'{"id":"110622964382172416","valid_secs":3600}',110622964382172416,NULL,NULL,31),
('call-66',0xe67eecf11705d502f28e11f3f51432a8,201,'{"id":"110619665847289152","token":"iiQzeZTJuTwPb_-0jj5FIQ","sender":"alice","total":400,"count":4,"split":"equal","min_share":1,"created_at":"2025-01-28T12:00:00.518Z","starts_at":"2025-01-28T12:00:00.518Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.518Z","payment_id":"pay-4","parts":1,"attempts":4,"max_wins":4,"coupon_template":"110622964382172416","locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847289152,'pay-4',40,32),
('call-71',0xfd9e2bfff540d908b4b8af66c15ec5a0,201,'{"id":"110622964382172544","user":"dora","merchant":"shop","amount":250,"covered":250,"due":0,"coupons":[{"id":"110619665847289024-1","amount":100},{"id":"110619665847289024-2","amount":100},{"id":"110619665847289024-3","amount":50}],"refunded":0,"reference":"cart","at":"2025-01-28T12:00:00.569Z"}',110622964382172544,NULL,NULL,33),
('call-72',0x2461a724156af5c2e68cb91be03ee351,201,'{"id":"110622964382172608","redemption":"110622964382172544","amount":70,"cash":0,"coupons":[{"id":"110619665847289024-3","amount":50},{"id":"110619665847289024-2","amount":20}],"expired":0}',110622964382172608,NULL,NULL,34),
('call-73',0x36c45fb98f231e8cc4406cc41b5a032c,201,'{"id":"110622964382172672","user":"emil","merchant":"shop","amount":250,"covered":250,"due":0,"coupons":[{"id":"110619665847289152-1","amount":100},{"id":"110619665847289152-2","amount":100},{"id":"110619665847289152-3","amount":50}],"refunded":0,"reference":"cart","at":"2025-01-28T12:00:00.578Z"}',110622964382172672,NULL,NULL,35),
('call-74',0xacd39893c4580baf5d3fd25f286356df,201,'{"id":"110622964382172736","redemption":"110622964382172672","amount":70,"cash":0,"coupons":[{"id":"110619665847289152-3","amount":50},{"id":"110619665847289152-2","amount":20}],"expired":0}',110622964382172736,NULL,NULL,36),
('call-75',0xf4fe61bec0b3872609ac3e8d920be3b4,201,'{"id":"110620765358917248","token":"NHDZjpFmZ-gpBsQCei_hCQ","stock":5,"per_user_limit":1,"created_at":"2025-01-28T12:00:00.589Z","starts_at":"2025-01-28T12:00:00.589Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.589Z","hold_secs":3600,"reference":"sku","state":"open","available":5,"held":0,"sold":0}',110620765358917248,NULL,46,37),
('call-79',0x04915e857a2777fbd0f9aecf24767b58,201,'{"id":"110620765358917312","token":"1xIEWWKf4ZxIKcm8bAwCow","stock":1,"per_user_limit":1,"created_at":"2025-01-28T12:00:00.615Z","starts_at":"2025-01-28T12:00:00.615Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.615Z","hold_secs":900,"state":"open","available":1,"held":0,"sold":0}',110620765358917312,NULL,47,38),
('call-101',0xb454362157f3acf3c856c29b4aa8ff52,201,'{"id":"110619665847289600","token":"-tzwhk1C_H8j88E94tdSyg","sender":"alice","total":30,"count":1,"split":"lucky","min_share":1,"created_at":"2025-01-28T15:00:00.597Z","starts_at":"2025-01-28T15:00:00.597Z","ttl_secs":86400,"expires_at":"2025-01-29T15:00:00.597Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847289600,NULL,51,39),
('call-107',0x2b2a58eb7223d454d7930534d234d6c6,201,'{"id":"110619665847289664","token":"pHDo3iSmRfdM0qvo6ABmhg","sender":"alice","total":11,"count":1,"split":"lucky","min_share":1,"created_at":"2025-01-28T15:00:00.641Z","starts_at":"2025-01-28T15:00:00.641Z","ttl_secs":86400,"expires_at":"2025-01-29T15:00:00.641Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847289664,NULL,52,40),
('call-108',0x37e5e6346a9b19e65fb5680d485f8990,201,'{"id":"110619665847289728","token":"ZVzzq3dRpbA4X_ihPacNOw","sender":"alice","total":13,"count":1,"split":"lucky","min_share":1,"created_at":"2025-01-28T15:00:00.651Z","starts_at":"2025-01-28T15:00:00.651Z","ttl_secs":86400,"expires_at":"2025-01-29T15:00:00.651Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847289728,NULL,53,41),
('unplaced',0xa4ab7d8defb1fe0707e23a4c0e41f7f0,201,'{"id":"110619665847289792","token":"sN7hA7W7_WOjDNkIuNScNg","sender":"alice","total":17,"count":1,"split":"lucky","min_share":1,"created_at":"2025-01-28T15:00:00.049Z","starts_at":"2025-01-28T15:00:00.049Z","ttl_secs":86400,"expires_at":"2025-01-29T15:00:00.049Z","parts":1,"attempts":1,"max_wins":1,"locked":false,"state":"open","claimed_count":0,"claimed_amount":0,"refunded":0,"luckiest":null}',110619665847289792,NULL,54,42);

CREATE TABLE `outbox` (
  `id` bigint(20) unsigned NOT NULL AUTO_INCREMENT,
  `at` bigint(20) NOT NULL,
  `entries` int(10) unsigned NOT NULL,
  `pages` mediumtext CHARACTER SET utf8mb4 COLLATE utf8mb4_general_ci NOT NULL,
  PRIMARY KEY (`id`),
  KEY `oldest` (`at`,`entries`)
) ENGINE=InnoDB AUTO_INCREMENT=64 DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO outbox VALUES
(63,1738076400725,1,'[[110619665847289728,0,1]]');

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
(110619665847288000,0,0,1,1142934764,0x00000000000000000000000000000000,0x37cc6ad2b2641c8fd4b987c0679151b2,'[{"envelope":{"terms":{"sender":"alice","total":100,"count":3,"split":"lucky","min_share":5,"max_share":60,"greeting":"🧧 ''\\\\</script>","created_at":"2025-01-28T12:00:00.160Z","starts_at":"2025-01-28T12:00:00.160Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.160Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":100,"count":3}}}]'),
(110619665847288000,0,1,1,1142934764,0x37cc6ad2b2641c8fd4b987c0679151b2,0x98bec92899e38737d3e76ab442104038,'[{"claims":{"at":1738065600165,"first":1,"shares":[["bob",56,1]]}}]'),
(110619665847288000,0,2,1,1142934764,0x98bec92899e38737d3e76ab442104038,0xd98fcce42f77014608547394865c69f7,'[{"claims":{"at":1738065600168,"first":2,"shares":[["carol",34,1]]}}]'),
(110619665847288000,0,3,1,1142934764,0xd98fcce42f77014608547394865c69f7,0x2ed68479fe838e08af197854349418c5,'[{"claims":{"at":1738065600170,"first":3,"shares":[["小明",10,1]]}}]'),
(110619665847288064,0,0,1,1142934764,0x00000000000000000000000000000000,0x0a4868c17284efac19b729b80b2dce49,'[{"envelope":{"terms":{"sender":"alice","total":100,"count":3,"split":"lucky","min_share":5,"max_share":60,"greeting":"🧧 ''\\\\</script>","created_at":"2025-01-28T12:00:00.173Z","starts_at":"2025-01-28T12:00:00.173Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.173Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":100,"count":3}}}]'),
(110619665847288064,0,1,1,1142934764,0x0a4868c17284efac19b729b80b2dce49,0x1258b602cc45fe340ad3cae54fbe9dad,'[{"claims":{"at":1738065600178,"first":1,"shares":[["bob",44,1]]}}]'),
(110619665847288128,0,0,1,1142934764,0x00000000000000000000000000000000,0xd1c38381078efe5d210b5c5893929413,'[{"envelope":{"terms":{"sender":"alice","total":100,"count":3,"split":"fair","min_share":1,"created_at":"2025-01-28T12:00:00.182Z","starts_at":"2025-01-28T12:00:00.182Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.182Z","recipients":["bob","carol","小明"],"parts":1,"attempts":1,"max_wins":1},"pool":{"amount":100,"count":3}}}]'),
(110619665847288128,0,1,1,1142934764,0xd1c38381078efe5d210b5c5893929413,0x997a1d291482c8baf0c0e67cf130a354,'[{"claims":{"at":1738065600190,"first":1,"shares":[["bob",29,1]]}}]'),
(110619665847288128,0,2,1,1142934764,0x997a1d291482c8baf0c0e67cf130a354,0xfc633f5dd747df488a1cc349bd733e56,'[{"claims":{"at":1738065600194,"first":2,"shares":[["carol",6,1]]}}]'),
(110619665847288128,0,3,1,1142934764,0xfc633f5dd747df488a1cc349bd733e56,0x2ef7d9159eb6a69896e82af6a4beed8e,'[{"claims":{"at":1738065600198,"first":3,"shares":[["小明",65,1]]}}]'),
(110619665847288192,0,0,1,1142934764,0x00000000000000000000000000000000,0x8af96bb051d5e875226588b4891a6fd6,'[{"envelope":{"terms":{"sender":"alice","total":100,"count":3,"split":"fair","min_share":1,"created_at":"2025-01-28T12:00:00.203Z","starts_at":"2025-01-28T12:00:00.203Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.203Z","recipients":["bob","carol","小明"],"parts":1,"attempts":1,"max_wins":1},"pool":{"amount":100,"count":3}}}]'),
(110619665847288192,0,1,1,1142934764,0x8af96bb051d5e875226588b4891a6fd6,0x70e4c0e129c1a14e3e895dd132d97cca,'[{"claims":{"at":1738065600207,"first":1,"shares":[["bob",14,1]]}}]'),
(110619665847288256,0,0,1,1142934764,0x00000000000000000000000000000000,0xde917b1e48c08d2ad7ec8190a0d74d41,'[{"envelope":{"terms":{"sender":"alice","total":100,"count":3,"split":"equal","min_share":1,"created_at":"2025-01-28T12:00:00.213Z","starts_at":"2025-01-28T12:00:00.213Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.213Z","payment_id":"pay-1","reference":"order-1","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":100,"count":3}}}]'),
(110619665847288256,0,1,1,1142934764,0xde917b1e48c08d2ad7ec8190a0d74d41,0x49c331769e909e6ffaeac14cb710cc85,'[{"claims":{"at":1738065600218,"first":1,"external":true,"shares":[["bob",34,1]]}}]'),
(110619665847288256,0,2,1,1142934764,0x49c331769e909e6ffaeac14cb710cc85,0x9b4749608557683c838a05b5b0caad9c,'[{"claims":{"at":1738065600223,"first":2,"external":true,"shares":[["carol",33,1]]}}]'),
(110619665847288256,0,3,1,1142934764,0x9b4749608557683c838a05b5b0caad9c,0xaf5a0a709bc2a72dae28a8557cb294f0,'[{"claims":{"at":1738065600228,"first":3,"external":true,"shares":[["小明",33,1]]}}]'),
(110619665847288320,0,0,1,1142934764,0x00000000000000000000000000000000,0x0a385426b167a9a3d2aed0e998496311,'[{"envelope":{"terms":{"sender":"alice","total":100,"count":3,"split":"equal","min_share":1,"created_at":"2025-01-28T12:00:00.233Z","starts_at":"2025-01-28T12:00:00.233Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.233Z","payment_id":"pay-2","reference":"order-1","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":100,"count":3}}}]'),
(110619665847288320,0,1,1,1142934764,0x0a385426b167a9a3d2aed0e998496311,0x4c1d02918efc03eb427c1cca769f51b2,'[{"claims":{"at":1738065600237,"first":1,"external":true,"shares":[["bob",33,1]]}}]'),
(110619665847288384,0,0,1,1142934764,0x00000000000000000000000000000000,0x2eea1fe76060fc495a84368c9462c883,'[{"envelope":{"terms":{"sender":"alice","total":100,"count":3,"split":"prizes","min_share":1,"prizes":[{"amount":80,"count":1},{"amount":10,"count":2}],"created_at":"2025-01-28T12:00:00.241Z","starts_at":"2025-01-28T12:00:00.241Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.241Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":100,"count":3,"tiers":[1,2]}}}]'),
(110619665847288384,0,1,1,1142934764,0x2eea1fe76060fc495a84368c9462c883,0x1de25c79ab7dba02e2041f49be6af85a,'[{"claims":{"at":1738065600244,"first":1,"shares":[["bob",10,1]]}}]'),
(110619665847288384,0,2,1,1142934764,0x1de25c79ab7dba02e2041f49be6af85a,0x189992f379308a342ec21ac1067b7a1f,'[{"claims":{"at":1738065600246,"first":2,"shares":[["carol",80,1]]}}]'),
(110619665847288384,0,3,1,1142934764,0x189992f379308a342ec21ac1067b7a1f,0x7089404d209ba2149d490b3009fbd488,'[{"claims":{"at":1738065600248,"first":3,"shares":[["小明",10,1]]}}]'),
(110619665847288448,0,0,1,1142934764,0x00000000000000000000000000000000,0x1109ba8055b5f42f5935026375df924e,'[{"envelope":{"terms":{"sender":"alice","total":100,"count":3,"split":"prizes","min_share":1,"prizes":[{"amount":80,"count":1},{"amount":10,"count":2}],"created_at":"2025-01-28T12:00:00.253Z","starts_at":"2025-01-28T12:00:00.253Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.253Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":100,"count":3,"tiers":[1,2]}}}]'),
(110619665847288448,0,1,1,1142934764,0x1109ba8055b5f42f5935026375df924e,0x3f410771f8c9bb0bb8bd641a0753a84c,'[{"claims":{"at":1738065600257,"first":1,"shares":[["bob",80,1]]}}]'),
(110619665847288512,0,0,1,1142934764,0x00000000000000000000000000000000,0xcb18a61b4592604c07a6a1c43778a336,'[{"envelope":{"terms":{"sender":"alice","total":90,"count":3,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.263Z","starts_at":"2025-01-28T12:00:00.263Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.263Z","payment_id":"pay-3","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":90,"count":3}}}]'),
(110619665847288512,0,1,1,1142934764,0xcb18a61b4592604c07a6a1c43778a336,0xc90df4d62b8f3adc7fcdb31a21c74c20,'[{"claims":{"at":1738065600267,"first":1,"external":true,"shares":[["bob",12,1]]}}]'),
(110619665847288512,0,2,1,1142934764,0xc90df4d62b8f3adc7fcdb31a21c74c20,0x9eda8ce5d212b1fb089fc20082555510,'[{"close":"cancelled"},{"refund":{"at":1738065600271,"sender":"alice","amount":78,"payment_id":"pay-3"}}]'),
(110619665847288576,0,0,1,1142934764,0x00000000000000000000000000000000,0x44a4cb571dd1c2617d116e8575f00a93,'[{"envelope":{"terms":{"sender":"alice","total":70,"count":7,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.275Z","starts_at":"2025-01-28T12:00:00.275Z","ttl_secs":3600,"expires_at":"2025-01-28T13:00:00.275Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":70,"count":7}}}]'),
(110619665847288576,0,1,1,1142934764,0x44a4cb571dd1c2617d116e8575f00a93,0x30c022e42980c82d75684fa7eda7b48a,'[{"claims":{"at":1738065600284,"first":1,"shares":[["bob",19,1]]}}]'),
(110619665847288576,0,2,1,1142934764,0x30c022e42980c82d75684fa7eda7b48a,0x71126eced4340deb77e3360c61ecc9b4,'[{"close":"expired"},{"refund":{"at":1738076400026,"sender":"alice","amount":51}}]'),
(110619665847288640,0,0,1,1142934764,0x00000000000000000000000000000000,0xfca7ce86894c05853d8bb431ca85343e,'[{"envelope":{"terms":{"sender":"alice","total":10,"count":1,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.291Z","starts_at":"2025-01-28T12:00:00.291Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.291Z","group":"family","lock":"bd9d2d40e6b4e18961ee12e433ce9526","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":10,"count":1}}}]'),
(110619665847288704,0,0,1,1142934764,0x00000000000000000000000000000000,0x264de93765c14318aa29ab93e47f1da3,'[{"envelope":{"terms":{"sender":"alice","total":10,"count":1,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.299Z","starts_at":"2025-02-01T00:00:00.000Z","ttl_secs":86400,"expires_at":"2025-02-02T00:00:00.000Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":10,"count":1}}}]'),
(110619665847288832,0,0,1,1142934764,0x00000000000000000000000000000000,0x31f3b2614e5aa351bf83b4b6f19b7419,'[{"seated":[0,{"envelope":{"terms":{"sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.314Z","starts_at":"2025-01-28T12:00:00.314Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.314Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":20,"count":2}}}]},{"seated":[1,{"envelope":{"terms":{"sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.314Z","starts_at":"2025-01-28T12:00:00.314Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.314Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":20,"count":2}}}]},{"seated":[2,{"envelope":{"terms":{"sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.314Z","starts_at":"2025-01-28T12:00:00.314Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.314Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":20,"count":2}}}]},{"seated":[3,{"envelope":{"terms":{"sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.314Z","starts_at":"2025-01-28T12:00:00.314Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.314Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":20,"count":2}}}]},{"seated":[4,{"envelope":{"terms":{"sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.314Z","starts_at":"2025-01-28T12:00:00.314Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.314Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":20,"count":2}}}]},{"seated":[5,{"envelope":{"terms":{"sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.314Z","starts_at":"2025-01-28T12:00:00.314Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.314Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":20,"count":2}}}]},{"seated":[6,{"envelope":{"terms":{"sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.314Z","starts_at":"2025-01-28T12:00:00.314Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.314Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":20,"count":2}}}]},{"seated":[7,{"envelope":{"terms":{"sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.314Z","starts_at":"2025-01-28T12:00:00.314Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.314Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":20,"count":2}}}]},{"seated":[8,{"envelope":{"terms":{"sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.314Z","starts_at":"2025-01-28T12:00:00.314Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.314Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":20,"count":2}}}]},{"seated":[9,{"envelope":{"terms":{"sender":"alice","total":20,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.314Z","starts_at":"2025-01-28T12:00:00.314Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.314Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":20,"count":2}}}]}]'),
(110619665847288832,0,1,1,1142934764,0x31f3b2614e5aa351bf83b4b6f19b7419,0xdd2c217adbd12523d49b6452bb314767,'[{"seated":[1,{"claims":{"at":1738065600364,"first":1,"shares":[["bob",10,1]]}}]}]'),
(110619665847288832,0,2,1,1142934764,0xdd2c217adbd12523d49b6452bb314767,0xf3aab2549737572dbce3c55d60f59c9f,'[{"seated":[1,{"claims":{"at":1738065600368,"first":2,"shares":[["carol",10,1]]}}]}]'),
(110619665847288832,0,3,1,1142934764,0xf3aab2549737572dbce3c55d60f59c9f,0x7f2ba44497cdc8605ed70d405bc44f61,'[{"seated":[2,{"close":"cancelled"}]},{"seated":[2,{"refund":{"at":1738065600373,"sender":"alice","amount":20}}]}]'),
(110619665847288832,0,4,1,1142934764,0x7f2ba44497cdc8605ed70d405bc44f61,0xe0a17a3851ba07fec1516c866b3ef2e1,'[{"seated":[3,{"claims":{"at":1738065600376,"first":1,"shares":[["bob",18,1]]}}]}]'),
(110619665847288896,0,0,1,1142934764,0x00000000000000000000000000000000,0x061a63b90ece76181d8ee2771d0ac781,'[{"envelope":{"terms":{"sender":"alice","total":900,"count":90,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.416Z","starts_at":"2025-01-28T11:00:00.000Z","ttl_secs":86400,"expires_at":"2025-01-29T11:00:00.000Z","parts":1,"attempts":20,"max_wins":20,"win_rate":0.5,"release_per_sec":1000000},"pool":{"amount":900,"count":90}}}]'),
(110619665847288896,0,1,1,1142934764,0x061a63b90ece76181d8ee2771d0ac781,0x0c947fee280bce34c83852e5277507af,'[{"claims":{"at":1738065600421,"first":1,"shares":[["bob",8,1]]}}]'),
(110619665847288896,0,2,1,1142934764,0x0c947fee280bce34c83852e5277507af,0x8af79513c15b207bd932ad6112e67044,'[{"claims":{"at":1738065600424,"first":2,"shares":[["bob",7,2]]}}]'),
(110619665847288896,0,3,1,1142934764,0x8af79513c15b207bd932ad6112e67044,0x2c6dfa7509fff369c57d9604b84de8b0,'[{"claims":{"at":1738065600428,"first":3,"shares":[["bob",4,3]]}}]'),
(110619665847288896,0,4,1,1142934764,0x2c6dfa7509fff369c57d9604b84de8b0,0x6de76978d2857eff03acdede91c9d1a2,'[{"claims":{"at":1738065600433,"first":4,"shares":[["bob",5,6]]}}]'),
(110619665847288896,0,5,1,1142934764,0x6de76978d2857eff03acdede91c9d1a2,0xdf9b6db3114a5d19224d64e749c75494,'[{"claims":{"at":1738065600438,"first":5,"shares":[["bob",2,10]]}}]'),
(110619665847288896,0,6,1,1142934764,0xdf9b6db3114a5d19224d64e749c75494,0x2d753d5f90eff37b22a5297b020662ce,'[{"claims":{"at":1738065600440,"first":6,"shares":[["bob",1,12]]}}]'),
(110619665847288896,0,7,1,1142934764,0x2d753d5f90eff37b22a5297b020662ce,0xfca7d07ecad85986427b1d6211bd7ae0,'[{"claims":{"at":1738065600444,"first":7,"shares":[["bob",18,15]]}}]'),
(110619665847288896,0,8,1,1142934764,0xfca7d07ecad85986427b1d6211bd7ae0,0x9b8d1783744b731cb80d924afc0e8f50,'[{"claims":{"at":1738065600446,"first":8,"shares":[["bob",20,16]]}}]'),
(110619665847288896,0,9,1,1142934764,0x9b8d1783744b731cb80d924afc0e8f50,0x48bbe66c83e85c864d948dfbf55ac0ea,'[{"claims":{"at":1738065600452,"first":9,"shares":[["bob",2,20]]}}]'),
(110619665847289024,0,0,1,1142934764,0x00000000000000000000000000000000,0x0ad674d5a5fe94746b5bb651c8ded55a,'[{"envelope":{"terms":{"sender":"alice","total":400,"count":4,"split":"equal","min_share":1,"created_at":"2025-01-28T12:00:00.458Z","starts_at":"2025-01-28T12:00:00.458Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.458Z","parts":1,"attempts":4,"max_wins":4,"coupon_template":"110622964382172288"},"pool":{"amount":400,"count":4}}}]'),
(110619665847289024,0,1,1,1142934764,0x0ad674d5a5fe94746b5bb651c8ded55a,0xb3091319297854b41e6704fb20425a9e,'[{"claims":{"at":1738065600463,"first":1,"coupon":"110622964382172288","shares":[["dora",100,1]]}}]'),
(110619665847289024,0,2,1,1142934764,0xb3091319297854b41e6704fb20425a9e,0xd5d24b1abfa2da1b0ad9513fceb21636,'[{"claims":{"at":1738065600469,"first":2,"coupon":"110622964382172288","shares":[["dora",100,2]]}}]'),
(110619665847289024,0,3,1,1142934764,0xd5d24b1abfa2da1b0ad9513fceb21636,0x404204cb8d1e16f1045e8624cc14866c,'[{"claims":{"at":1738065600473,"first":3,"coupon":"110622964382172288","shares":[["dora",100,3]]}}]'),
(110619665847289024,0,4,1,1142934764,0x404204cb8d1e16f1045e8624cc14866c,0x4c361dd7f19f1ed983ddc649517e5c0f,'[{"claims":{"at":1738065600476,"first":4,"coupon":"110622964382172288","shares":[["dora",100,4]]}}]'),
(110619665847289152,0,0,1,1142934764,0x00000000000000000000000000000000,0x06cdfa66e1505918dbd2596032703056,'[{"envelope":{"terms":{"sender":"alice","total":400,"count":4,"split":"equal","min_share":1,"created_at":"2025-01-28T12:00:00.518Z","starts_at":"2025-01-28T12:00:00.518Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.518Z","payment_id":"pay-4","parts":1,"attempts":4,"max_wins":4,"coupon_template":"110622964382172416"},"pool":{"amount":400,"count":4}}}]'),
(110619665847289152,0,1,1,1142934764,0x06cdfa66e1505918dbd2596032703056,0x414950eca93a0b4e9a9a17052c0adac7,'[{"claims":{"at":1738065600524,"first":1,"external":true,"coupon":"110622964382172416","shares":[["emil",100,1]]}}]'),
(110619665847289152,0,2,1,1142934764,0x414950eca93a0b4e9a9a17052c0adac7,0x87c9ee908e70e758ef149f67e0c990d8,'[{"claims":{"at":1738065600529,"first":2,"external":true,"coupon":"110622964382172416","shares":[["emil",100,2]]}}]'),
(110619665847289152,0,3,1,1142934764,0x87c9ee908e70e758ef149f67e0c990d8,0xd48493d5b45b70a1bb1cd31cd1bbba49,'[{"claims":{"at":1738065600532,"first":3,"external":true,"coupon":"110622964382172416","shares":[["emil",100,3]]}}]'),
(110619665847289152,0,4,1,1142934764,0xd48493d5b45b70a1bb1cd31cd1bbba49,0x7d4a6523cfa4a150326a76122f1f48d6,'[{"claims":{"at":1738065600535,"first":4,"external":true,"coupon":"110622964382172416","shares":[["emil",100,4]]}}]'),
(110619665847289600,0,0,1,1142934764,0x00000000000000000000000000000000,0x64ce0f4cf1170aab62eccfc4aec175db,'[{"envelope":{"terms":{"sender":"alice","total":30,"count":1,"split":"lucky","min_share":1,"created_at":"2025-01-28T15:00:00.597Z","starts_at":"2025-01-28T15:00:00.597Z","ttl_secs":86400,"expires_at":"2025-01-29T15:00:00.597Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":30,"count":1}}}]'),
(110619665847289600,0,1,1,1142934764,0x64ce0f4cf1170aab62eccfc4aec175db,0x59846ea0c3b52671c0be5e69c501d975,'[{"frozen":true}]'),
(110619665847289664,0,0,1,1142934764,0x00000000000000000000000000000000,0xa8dbd0f3fddf6b9c2705d8b725f9f7d8,'[{"envelope":{"terms":{"sender":"alice","total":11,"count":1,"split":"lucky","min_share":1,"created_at":"2025-01-28T15:00:00.641Z","starts_at":"2025-01-28T15:00:00.641Z","ttl_secs":86400,"expires_at":"2025-01-29T15:00:00.641Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":11,"count":1}}}]'),
(110619665847289664,0,1,1,1142934764,0xa8dbd0f3fddf6b9c2705d8b725f9f7d8,0x3cb5985dedb5e0a009055f1f95624abf,'[{"claims":{"at":1738076400659,"first":1,"shares":[["patient",11,1]]}}]'),
(110619665847289728,0,0,1,1142934764,0x00000000000000000000000000000000,0xb7c88d3aeaf330d316cd581ca9d8730a,'[{"envelope":{"terms":{"sender":"alice","total":13,"count":1,"split":"lucky","min_share":1,"created_at":"2025-01-28T15:00:00.651Z","starts_at":"2025-01-28T15:00:00.651Z","ttl_secs":86400,"expires_at":"2025-01-29T15:00:00.651Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":13,"count":1}}}]'),
(110619665847289728,0,1,1,1142934764,0xb7c88d3aeaf330d316cd581ca9d8730a,0xa899d3669ba19bdde05d8ac5152262cd,'[{"claims":{"at":1738076400725,"first":1,"shares":[["patient",13,1]]}}]'),
(110620765358917248,0,0,1,1142934764,0x00000000000000000000000000000000,0x9971bbab5891833618542a1d6b439cd8,'[{"sale":{"stock":5,"per_user_limit":1,"created_at":"2025-01-28T12:00:00.589Z","starts_at":"2025-01-28T12:00:00.589Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.589Z","hold_secs":3600,"reference":"sku"}}]'),
(110620765358917248,0,1,1,1142934764,0x9971bbab5891833618542a1d6b439cd8,0xeeb852175cfddbfcb9d99bfe21e88cef,'[{"holds":{"at":1738065600595,"sequence":1,"first":1,"hold_secs":3600,"orders":[["bob",1,12192238057576749057,"bob"]]}}]'),
(110620765358917248,0,2,1,1142934764,0xeeb852175cfddbfcb9d99bfe21e88cef,0x17bd600aa208e7077324f18120fc741c,'[{"steps":{"at":1738065600599,"sequence":2,"step":"order_confirmed","orders":[[1,"bob",1,"bob"]]}}]'),
(110620765358917248,0,3,1,1142934764,0x17bd600aa208e7077324f18120fc741c,0x112cadf0f33cc87a2066dd4e73ac1783,'[{"holds":{"at":1738065600602,"sequence":3,"first":2,"hold_secs":3600,"orders":[["carol",1,15341280722822780142,"carol"]]}}]'),
(110620765358917248,0,4,1,1142934764,0x112cadf0f33cc87a2066dd4e73ac1783,0x042603c5002c684266c0ec54af3bbfbb,'[{"steps":{"at":1738065600605,"sequence":4,"step":"order_cancelled","orders":[[2,"carol",1,"carol"]]}}]'),
(110620765358917248,0,5,1,1142934764,0x042603c5002c684266c0ec54af3bbfbb,0x220b6a09cfebdcef9d2101229df6fd42,'[{"holds":{"at":1738065600608,"sequence":5,"first":3,"hold_secs":3600,"orders":[["dora",1,7808533509321192333,"dora"]]}}]'),
(110620765358917248,0,6,1,1142934764,0x220b6a09cfebdcef9d2101229df6fd42,0xece4c3a3e37de36923844a440cfe405d,'[{"steps":{"at":1738065600611,"sequence":6,"step":"order_extended","expires_at":"2025-01-28T13:00:00.611Z","orders":[[3,"dora",1,"dora"]]}}]'),
(110620765358917248,0,7,1,1142934764,0xece4c3a3e37de36923844a440cfe405d,0x654aa0b663a7851533cc9dfc99d16782,'[{"steps":{"at":1738076400026,"sequence":7,"step":"order_expired","orders":[[3,"dora",1,"dora"]]}}]'),
(110620765358917248,0,8,1,1142934764,0x654aa0b663a7851533cc9dfc99d16782,0xe489c19e0aa468a095348a9ceb1b9899,'[{"holds":{"at":1738076400052,"sequence":8,"first":4,"hold_secs":3600,"orders":[["emil",1,1133839527854115028,"emil"]]}}]'),
(110620765358917248,0,9,1,1142934764,0xe489c19e0aa468a095348a9ceb1b9899,0x5dfad836bf6d3207930ffe7aed7ae1fc,'[{"steps":{"at":1738076400058,"sequence":9,"step":"order_extended","expires_at":"2025-01-28T17:00:00.058Z","orders":[[4,"emil",1,"emil"]]}}]'),
(110620765358917312,0,0,1,1142934764,0x00000000000000000000000000000000,0x40b74b4fdae706a159567096a38a6b4d,'[{"sale":{"stock":1,"per_user_limit":1,"created_at":"2025-01-28T12:00:00.615Z","starts_at":"2025-01-28T12:00:00.615Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.615Z","hold_secs":900}}]'),
(110620765358917312,0,1,1,1142934764,0x40b74b4fdae706a159567096a38a6b4d,0x2c7c5608d1e10eae7a655795c0ceb5b8,'[{"close":"cancelled"}]'),
(110621882050412608,0,0,1,1142934764,0x00000000000000000000000000000000,0x48f255e790bf54bb7ce7a9842d15f8d7,'[{"envelope":{"terms":{"sender":"alice","total":800,"count":8,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.381Z","starts_at":"2025-01-28T12:00:00.381Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.381Z","parts":2,"attempts":1,"max_wins":1},"pool":{"amount":400,"count":4}}}]'),
(110621882050412608,0,1,1,1142934764,0x48f255e790bf54bb7ce7a9842d15f8d7,0x4ce809c004b707612af051f770b56f6c,'[{"give":{"to":1,"pool":{"amount":200,"count":2}}}]'),
(110621882050412608,1,0,1,1142934764,0x00000000000000000000000000000000,0xa68cf901c779647df66874ac248bc359,'[{"envelope":{"terms":{"sender":"alice","total":800,"count":8,"split":"lucky","min_share":1,"created_at":"2025-01-28T12:00:00.381Z","starts_at":"2025-01-28T12:00:00.381Z","ttl_secs":86400,"expires_at":"2025-01-29T12:00:00.381Z","parts":2,"attempts":1,"max_wins":1},"pool":{"amount":400,"count":4}}}]'),
(110621882050412608,1,1,1,1142934764,0xa68cf901c779647df66874ac248bc359,0xb421020f06b5fef286cb79b10b9cd5df,'[{"claims":{"at":1738065600387,"first":1,"shares":[["u4",66,1]]}}]'),
(110621882050412608,1,2,1,1142934764,0xb421020f06b5fef286cb79b10b9cd5df,0x11e372d2200737500f1d1983fa0bf85b,'[{"claims":{"at":1738065600394,"first":2,"shares":[["u6",64,1]]}}]'),
(110621882050412608,1,3,1,1142934764,0x11e372d2200737500f1d1983fa0bf85b,0x7db58d2bc53f0dca74ed4d25510e0b8e,'[{"claims":{"at":1738065600398,"first":3,"shares":[["u7",211,1]]}}]'),
(110621882050412608,1,4,1,1142934764,0x7db58d2bc53f0dca74ed4d25510e0b8e,0x82b41dbcefe405b593c29a2fbecd19da,'[{"claims":{"at":1738065600402,"first":4,"shares":[["u9",59,1]]}}]'),
(110621882050412608,1,5,1,1142934764,0x82b41dbcefe405b593c29a2fbecd19da,0x5cc96944ac2aa65a472a86250bbb6de9,'[{"take":{"from":0,"pool":{"amount":200,"count":2}}},{"claims":{"at":1738065600409,"first":5,"shares":[["u16",141,1]]}}]'),
(110621882050412608,1,6,1,1142934764,0x5cc96944ac2aa65a472a86250bbb6de9,0xfe1ae249876057aae7a488f9a8c34a8d,'[{"claims":{"at":1738065600412,"first":6,"shares":[["u17",59,1]]}}]');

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
(110338190870577280,0,0,1,3437220708,0x00000000000000000000000000000000,0x48f9cb89a0a613132853cc5ec756ab0e,'[{"envelope":{"terms":{"sender":"alice","total":100,"count":2,"split":"lucky","min_share":1,"created_at":"2025-01-27T12:00:00.033Z","starts_at":"2025-01-27T12:00:00.033Z","ttl_secs":86400,"expires_at":"2025-01-28T12:00:00.033Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":100,"count":2}}}]'),
(110338190870577280,0,1,1,3437220708,0x48f9cb89a0a613132853cc5ec756ab0e,0x5f5308f89a8d65f7ebb88b15ea2c38fc,'[{"claims":{"at":1737979200039,"first":1,"shares":[["bob",50,1]]}}]'),
(110338190870577280,0,2,1,3437220708,0x5f5308f89a8d65f7ebb88b15ea2c38fc,0x265406c25fd4ae0edc1f68d368f50612,'[{"claims":{"at":1737979200048,"first":2,"shares":[["小明",50,1]]}}]');

CREATE TABLE `placements` (
  `id` bigint(20) unsigned NOT NULL,
  `at` bigint(20) NOT NULL,
  `pages` longblob NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO placements VALUES
(54,1738076400049,'[[110619665847289792,1,1142934764,111055026899500576037874088444143373834,[{"envelope":{"terms":{"sender":"alice","total":17,"count":1,"split":"lucky","min_share":1,"created_at":"2025-01-28T15:00:00.049Z","starts_at":"2025-01-28T15:00:00.049Z","ttl_secs":86400,"expires_at":"2025-01-29T15:00:00.049Z","parts":1,"attempts":1,"max_wins":1},"pool":{"amount":17,"count":1}}}]]]');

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
(110622964382172544,'dora','shop',250,250,70,'[{"id":"110619665847289024-1","amount":100},{"id":"110619665847289024-2","amount":100},{"id":"110619665847289024-3","amount":50}]','cart',1738065600569),
(110622964382172672,'emil','shop',250,250,70,'[{"id":"110619665847289152-1","amount":100},{"id":"110619665847289152-2","amount":100},{"id":"110619665847289152-3","amount":50}]','cart',1738065600578);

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
('alice',996410,31,3851,0,0),
('bob',397,0,0,22,476),
('carol',130,0,0,5,163),
('dora',0,0,0,4,400),
('emil',0,0,0,4,400),
('shop',180,0,0,0,0),
('u16',141,0,0,1,141),
('u17',59,0,0,1,59),
('u4',66,0,0,1,66),
('u6',64,0,0,1,64),
('u7',211,0,0,1,211),
('u9',59,0,0,1,59),
('小明',135,0,0,5,168);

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
