//! The life of one sale: buyers who pay early, late, at the last moment or never.

use futures_util::future::{join_all, join4};
use hongbao_rules::{
    engine::{AmendSale, Command, OrderChange, SaleCommand},
    ledger::Action,
};
use hongbao_types::{
    Code, LogId, NewReturn, NewSaleAmendment, OrderState, Purchase, Reply, SaleView, Time, UserId,
};

use super::{ask, ask_calmly, calm, freeze, submit, terms, user, wait};
use crate::world::World;

struct Opened<'a> {
    world: &'a World,
    log: LogId,
    view: SaleView,
}

pub async fn play(world: &World) {
    let answer = submit(world, Action::Sale(terms::draw_sale(world))).await;
    if answer.status != 201 {
        return;
    }
    let view: SaleView = serde_json::from_slice(&answer.body).unwrap();
    let sale = Opened { world, log: view.id.log(0), view };
    let crowd = join_all((0..world.draw(5..=40)).map(|_| sale.buyer()));
    let operators = join_all((0..world.pick(&[0, 2, 6])).map(|_| sale.operator()));
    join4(crowd, operators, sale.cancel(), freeze(world, sale.view.id)).await;
    calm(world).await;
    sale.finish().await;
}

impl Opened<'_> {
    fn purchase(&self, user: UserId, quantity: u64, key: u64) -> Command {
        let (token, key) = (self.world.keys.token(self.view.id), key.to_le_bytes());
        Command::Purchase(Purchase::new(token, user, quantity as u32, &key, None).unwrap())
    }

    async fn buyer(&self) {
        let world = self.world;
        world.clock.sleep(1_000 * world.draw(0..=4) + world.draw(0..=world.pick(&[5, 999]))).await;
        let quantity = world.pick(&[1, 1, 1, 2, 3]);
        let purchase = self.purchase(user(world.draw(0..=15)), quantity, world.draw(0..=2));
        let Reply::Hold { hold, .. } = ask(world, self.log, purchase).await else { return };
        let change = async |_| {
            let left_ms = (hold.expires_at.0 - world.now().0).max(0).cast_unsigned();
            let last_moment = (left_ms + world.draw(0..=20)).saturating_sub(15);
            world.clock.sleep(world.pick(&[0, left_ms / 2, last_moment, last_moment])).await;
            let number = hold.id.number;
            let command = match world.draw(0..=11) {
                0..=4 => SaleCommand::ChangeOrder(number, OrderChange::Confirm),
                5..=6 | 9..=10 => {
                    let states = [None, Some(OrderState::Held), Some(OrderState::Confirmed)];
                    let if_state = world.pick(&states);
                    SaleCommand::ChangeOrder(number, OrderChange::Cancel { if_state })
                }
                7 => SaleCommand::ChangeOrder(number, OrderChange::Extend { hold_secs: None }),
                8 => SaleCommand::Order(number + 1),
                _ => SaleCommand::Show,
            };
            ask(world, self.log, Command::Sale(command)).await;
            for _ in 0..world.pick(&[0, 0, 1, 3]) {
                let quantity = world.pick(&[1, 1, 2]);
                let request = Box::new(NewReturn { quantity, reference: None });
                let command =
                    SaleCommand::Return { order: number, key: world.draw(0..=2), request };
                ask(world, self.log, Command::Sale(command)).await;
            }
        };
        join_all((0..world.draw(0..=3)).map(change)).await;
    }

    async fn operator(&self) {
        let world = self.world;
        world.pause(0..=6_000).await;
        let command = if world.chance(25) {
            SaleCommand::ReleaseHolds((0..6).map(|_| user(world.draw(0..=15))).collect())
        } else {
            let (key, key_name) = (world.draw(0..=20), "operator".into());
            let changes = self.changes();
            SaleCommand::Amend(Box::new(AmendSale { key, key_name, changes, stock_max: u64::MAX }))
        };
        let copies = (0..world.draw(1..=2)).map(|_| Command::Sale(command.clone()));
        join_all(copies.map(|command| ask(world, self.log, command))).await;
    }

    fn changes(&self) -> NewSaleAmendment {
        let world = self.world;
        let end = Time(world.now().0 + world.draw(1..=4_000).cast_signed());
        let per_user_limit = world.chance(30).then(|| world.draw(1..=4) as u32);
        let adds_stock = per_user_limit.is_none() || world.chance(50);
        NewSaleAmendment {
            add_stock: adds_stock.then(|| world.pick(&[-25, -3, -1, -1, 1, 5])),
            per_user_limit,
            release_per_sec: world.chance(15).then(|| terms::rate(world, 8)),
            hold_secs: world.chance(30).then(|| world.draw(1..=3) as u32),
            expires_at: world.chance(20).then_some(end),
            reference: None,
        }
    }

    async fn cancel(&self) {
        if self.world.chance(15) {
            self.world.pause(0..=6_000).await;
            ask(self.world, self.log, Command::Sale(SaleCommand::Cancel)).await;
        }
    }

    /// Whatever the storm left behind, all of the stock can be sold.
    async fn finish(&self) {
        let (world, log) = (self.world, self.log);
        ask_calmly(world, log, Command::Freeze(false)).await;
        if self.view.terms.ttl_secs != terms::LONG_SECS {
            return;
        }
        loop {
            let newcomer = user(1_000 + u64::from(world.serial()));
            match ask_calmly(world, log, self.purchase(newcomer, 1, 0)).await {
                Reply::Hold { hold, .. } => {
                    let confirm = SaleCommand::ChangeOrder(hold.id.number, OrderChange::Confirm);
                    ask_calmly(world, log, Command::Sale(confirm)).await;
                }
                Reply::Refused(no) if no.code == Code::AllHeld => wait(world, "held stock").await,
                _ => {
                    ask_calmly(world, log, Command::Sale(SaleCommand::Cancel)).await;
                    return;
                }
            }
        }
    }
}
