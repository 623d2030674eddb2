//! Does what the shared cases ask, through the Rust client. `../README.md` has the protocol.

use std::time::Duration;

use hongbao::client::{Answer, Client, Error, NewOrder, Options, each, verify_webhook};
use hongbao::domain::{Claim, Credentials, List, ListOptions, OrderFilter, Refusal, Share, UserId};
use http::{HeaderMap, HeaderValue};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

/// One line of input.
struct Call(Value);

impl Call {
    /// A value that its type cannot hold is refused, as the daemon would refuse it.
    fn get<T: DeserializeOwned>(&self, name: &str) -> Result<T, Error> {
        T::deserialize(&self.0[name]).map_err(|cause| Refusal::invalid(cause.to_string()).into())
    }

    /// The fields that belong in a request's body.
    fn body<T: DeserializeOwned>(&self) -> Result<T, Error> {
        let mut body = self.0.clone();
        body.as_object_mut().unwrap().retain(|name, _| !["op", "key", "user"].contains(&&**name));
        Self(json!({ "body": body })).get("body")
    }

    fn text(&self, name: &str) -> &str {
        self.0[name].as_str().unwrap()
    }

    fn claim_by(&self, user: UserId) -> Result<Claim, Error> {
        let credentials = Credentials::new(None, self.get::<Option<_>>("passphrase")?.as_ref());
        Ok(Claim { credentials, ..Claim::by(user, self.get("token")?) })
    }

    /// One field of every item of a list.
    async fn all<T: Serialize>(
        &self,
        field: &str,
        read: impl AsyncFnMut(ListOptions) -> Result<List<T>, Error>,
    ) -> Result<Vec<Value>, Error> {
        let mut items = each(ListOptions { limit: self.get("limit")?, cursor: None }, read);
        let mut values = Vec::new();
        while let Some(item) = items.next().await? {
            values.push(json!(item)[field].take());
        }
        Ok(values)
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let mut client = None;
    for line in std::io::stdin().lines() {
        let call = Call(serde_json::from_str(&line.unwrap()).unwrap());
        let result = match call.text("op") {
            "open" => open(&call).map(|new| client = Some(new)).map(|()| json!({})),
            "verify_webhook" => Ok(verify(&call)),
            _ => make(client.as_ref().unwrap(), &call).await,
        };
        println!("{}", outcome(result));
    }
}

fn open(call: &Call) -> Result<Client, Error> {
    let options = Options {
        timeout: Duration::from_millis(call.get("timeout_ms")?),
        attempt_timeout: Duration::from_millis(call.get("attempt_timeout_ms")?),
        retries: call.get("retries")?,
        ..Options::default()
    };
    Ok(Client::with_options(call.get::<Vec<String>>("binary")?, call.text("api_key"), options))
}

fn verify(call: &Call) -> Value {
    let header = |name| {
        let value = HeaderValue::from_bytes(call.text(name).as_bytes()).unwrap();
        (format!("webhook-{name}").parse().unwrap(), value)
    };
    let headers = HeaderMap::from_iter(["id", "timestamp", "signature"].map(header));
    match verify_webhook(call.text("secret"), &headers, call.text("body").as_bytes()) {
        Ok(events) => {
            json!({"valid": true, "ids": Vec::from_iter(events.iter().map(|it| &it["id"]))})
        }
        Err(_) => json!({"valid": false}),
    }
}

async fn make(client: &Client, call: &Call) -> Result<Value, Error> {
    let (user, key) = (|| call.get::<UserId>("user"), call.0["key"].as_str());
    Ok(match call.text("op") {
        "deposit" => flat(client.deposit(&user()?, &call.body()?, key).await?),
        "withdraw" => flat(client.withdraw(&user()?, &call.body()?, key).await?),
        "wallet" => json!(client.wallet(&user()?).await?),
        "send" => flat(client.send(&call.body()?, key).await?),
        "check_send" => json!(client.check_send(&call.body()?).await?),
        "claim" => {
            share(client.claim(call.get("envelope")?, &call.claim_by(user()?)?).await?, user()?)
        }
        "crowd" => {
            let (envelope, users) = (call.get("envelope")?, call.get::<Vec<UserId>>("users")?);
            let claims = users.iter().map(|&user| Ok((envelope, call.claim_by(user)?)));
            let answers = client.claim_many(&claims.collect::<Result<Vec<_>, Error>>()?).await;
            let results = answers.into_iter().zip(users);
            let results = results.map(|(answer, user)| outcome(answer.map(|it| share(it, user))));
            json!({"results": Vec::from_iter(results)})
        }
        "place_order" => {
            let order = NewOrder::by(user()?, call.get("token")?);
            let order = NewOrder { quantity: call.get("quantity")?, ..order };
            let Answer { value, replayed } =
                client.place_order(call.get("sale")?, &order, key).await?;
            flat(Answer { value: value.view(order.user, None), replayed })
        }
        "confirm_order" => json!(client.confirm_order(call.get("order")?).await?),
        "all_shares" => {
            let read = async |page| client.shares(call.get("envelope")?, &page).await;
            json!({"users": call.all("user", read).await?})
        }
        "all_entries_of" => {
            let read = async |page| client.entries(&user()?, None, &page).await;
            json!({"amounts": call.all("amount", read).await?})
        }
        "all_orders" => {
            let filter = OrderFilter { user: Some(user()?), state: None };
            let read = async |page| client.orders(call.get("sale")?, &filter, &page).await;
            json!({"ids": call.all("id", read).await?})
        }
        op => panic!("no such op: {op}"),
    })
}

fn share(Answer { value, replayed }: Answer<Share>, user: UserId) -> Value {
    flat(Answer { value: value.view(user), replayed })
}

fn flat(answer: Answer<impl Serialize>) -> Value {
    let mut value = json!(answer.value);
    value["replayed"] = answer.replayed.into();
    value
}

fn outcome(result: Result<Value, Error>) -> Value {
    match result {
        Ok(value) => json!({"ok": value}),
        Err(Error { code, idempotency_key, envelope, .. }) => {
            json!({"error": {"code": code, "idempotency_key": idempotency_key, "envelope": envelope}})
        }
    }
}
