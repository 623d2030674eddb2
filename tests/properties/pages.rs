//! A page reads back as it was sealed, and not at all once anything in it has changed.

use hongbao_rules::{
    engine::Replay,
    format::{BadPage, Claims, Keyring, Mac, Page, Record, Refund, Won},
};
use hongbao_types::{Ending, Id, Kind, LogId, Pool};
use proptest::{collection::vec, option, prelude::*, sample::Index};

use crate::values::{NOW, amount, envelope_id, terms, text, time, user, worded_envelope};

fn keys() -> Keyring {
    Keyring::new("the secret", [])
}

fn record() -> impl Strategy<Value = Record> {
    let envelope = worded_envelope().prop_map(|envelope| {
        let terms = envelope.terms(NOW).unwrap();
        Record::Envelope { pool: Pool::whole(&terms), terms: terms.into() }
    });
    let won = (user(), amount(), any::<u32>()).prop_map(|(user, amount, n)| Won(user, amount, n));
    let claims = (time(), any::<(u32, bool)>(), option::of(envelope_id()), vec(won, 0..5))
        .prop_map(|(at, (first, external), coupon, shares)| {
            Record::Claims(Claims { at, first, external, coupon, shares, finish: None })
        });
    let refund = (time(), user(), amount(), option::of(text()), option::of(text())).prop_map(
        |(at, sender, amount, payment_id, reference)| {
            Record::Refund(Box::new(Refund {
                top_ups: Vec::new(),
                finish: None,
                at,
                sender,
                amount,
                payment_id,
                reference,
            }))
        },
    );
    let give = (0..64u8, terms()).prop_map(|(to, t)| Record::Give { to, pool: Pool::whole(&t) });
    let frozen = any::<bool>().prop_map(Record::Frozen);
    let record =
        prop_oneof![envelope, claims, refund, give, frozen, Just(Record::Close(Ending::Expired))];
    (record, any::<Option<u8>>()).prop_map(|(record, seat)| match seat {
        Some(seat) => Record::Seated(seat, Box::new(record)),
        None => record,
    })
}

fn sealed() -> impl Strategy<Value = (Page, Vec<Record>)> {
    (any::<(u64, u64, [u8; 16])>(), vec(record(), 0..3)).prop_map(
        |((log, version, previous), records)| {
            (keys().sign(LogId(log), version, Mac(previous), &records), records)
        },
    )
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_page_reads_back_while_its_secret_is_kept((page, records) in sealed()) {
        prop_assert_eq!(Keyring::new("a newer one", ["the secret"]).open(&page), Ok(records));
        prop_assert_eq!(Keyring::new("a newer one", []).open(&page), Err(BadPage::UnknownKey));
    }

    #[test]
    fn one_changed_bit_anywhere_is_caught((page, _) in sealed(), place: Index, bit in 0..8u8) {
        let changes: [&dyn Fn(&mut Page); 7] = [
            &|page| *place.get_mut(&mut page.body) ^= 1 << bit,
            &|page| *place.get_mut(&mut page.previous.0) ^= 1 << bit,
            &|page| *place.get_mut(&mut page.mac.0) ^= 1 << bit,
            &|page| page.log.0 ^= 1 << place.index(64),
            &|page| page.version ^= 1 << place.index(64),
            &|page| page.key_id ^= 1 << place.index(32),
            &|page| page.format ^= 1 << bit,
        ];
        for change in changes {
            let mut changed = page.clone();
            change(&mut changed);
            prop_assert!(keys().verify(&changed).is_err());
        }
    }
}

/// Signs each line as the next page of a log, and reads it. Gives the first refusal.
fn replay(id: Id, bodies: &str) -> Result<(), BadPage> {
    let (keys, mut replay) = (keys(), Replay::default());
    bodies.lines().try_for_each(|body| {
        let records: Vec<Record> = serde_json::from_str(body).map_err(|_| BadPage::Body)?;
        replay.read(&keys.sign(id.log(0), replay.next, replay.head, &records), &keys).map(drop)
    })
}

#[test]
fn a_signed_page_with_senseless_numbers_is_refused_without_a_panic() {
    let plain =
        (Id::new(NOW, 0, Kind::Envelope, 1), include_str!("../../fuzz/seeds/pages/finished"));
    let campaign = (Id::campaign(NOW, 0, 1, 2, 1), include_str!("../../fuzz/seeds/pages/campaign"));
    let sale = (Id::new(NOW, 0, Kind::Sale, 1), include_str!("../../fuzz/seeds/pages/sale"));
    for ((id, bodies), sound, senseless, refusal) in [
        (plain, r#"["c",6,1]"#, r#"["c",5,1]"#, BadPage::Rules),
        (plain, r#""count":2"#, r#""count":18446744073709551615"#, BadPage::Rules),
        (campaign, r#"{"amount":2,"#, r#"{"amount":200,"#, BadPage::Rules),
        (campaign, "[0,2]", "[0,18446744073709551615]", BadPage::Rules),
        (sale, "1800000000000", "9223372036854775807", BadPage::Body),
    ] {
        assert_eq!(replay(id, bodies), Ok(()));
        assert_eq!(replay(id, &bodies.replace(sound, senseless)), Err(refusal), "{senseless}");
    }
}
