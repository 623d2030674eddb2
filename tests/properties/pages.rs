//! A page reads back as it was sealed, and not at all once anything in it has changed.

use hongbao::domain::{
    BadPage, Claims, Ending, Keyring, LogId, Mac, Page, Pool, Record, Refund, Won,
};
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
            Record::Claims(Claims { at, first, external, coupon, shares })
        });
    let refund = (time(), user(), amount(), option::of(text()), option::of(text())).prop_map(
        |(at, sender, amount, payment_id, reference)| {
            Record::Refund(Box::new(Refund { at, sender, amount, payment_id, reference }))
        },
    );
    let give = (0..64u8, terms()).prop_map(|(to, t)| Record::Give { to, pool: Pool::whole(&t) });
    let frozen = any::<bool>().prop_map(Record::Frozen);
    prop_oneof![envelope, claims, refund, give, frozen, Just(Record::Close(Ending::Expired))]
}

fn sealed() -> impl Strategy<Value = (Page, Vec<Record>)> {
    (any::<(u64, u64, [u8; 16])>(), vec(record(), 0..3)).prop_map(
        |((log, version, previous), records)| {
            (keys().seal(LogId(log), version, Mac(previous), &records), records)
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
