//! The methods that are generated from the API's declarations.
//!
//! A method that takes a `key` makes one up when given `None`. That covers the client's own retries.
//! To be safe across a restart of the caller too, pass a key that is stored with the work.

// The declarations may name any type of their own module.
#[allow(unused_imports)]
use hongbao_protocol::{
    admin::{self, *},
    coupon::{self, *},
    envelope::{self, *},
    sale::{self, *},
    wallet::{self, *},
};
use hongbao_types::*;

use crate::{Answer, Client, Error, outgoing::Outgoing};

/// For each kind of argument: the type that a method takes, and where in the call it goes.
#[rustfmt::skip]
macro_rules! argument {
    (type Body<$body:ty>) => { &$body };
    (type Param<$value:ty>) => { Option<$value> };
    (type RequiredParam<$value:ty>) => { Option<$value> };
    (type TimeParam) => { Option<Time> };
    (type Extension) => { Option<u32> };
    (type Cancellation) => { Option<OrderState> };
    (type Key) => { Option<&str> };
    (type KeyOrDryRun) => { Option<&str> };
    (type EnvelopeId) => { Id };
    (type SaleId) => { Id };
    (type LedgerId) => { Id };
    (type OrderId) => { OrderId };
    (type ShareId) => { ShareId };
    (type Class) => { Class };
    (type $itself:ident) => { &$itself };

    ($call:ident, $name:ident: Body) => { $call.body($name) };
    ($call:ident, $name:ident: Extension) => { $call.body(&Extension { hold_secs: $name }) };
    ($call:ident, $name:ident: Cancellation) => { $call.body(&Cancellation { if_state: $name }) };
    ($call:ident, $name:ident: Param) => { $call.query(&[(stringify!($name), $name)]) };
    ($call:ident, $name:ident: RequiredParam) => { argument!($call, $name: Param) };
    ($call:ident, $name:ident: TimeParam) => { argument!($call, $name: Param) };
    ($call:ident, $name:ident: ListOptions) => { $call.query($name) };
    ($call:ident, $name:ident: OrderFilter) => { $call.query($name) };
    ($call:ident, $name:ident: EnvelopeFilter) => { $call.query($name) };
    ($call:ident, $name:ident: SaleFilter) => { $call.query($name) };
    ($call:ident, $name:ident: Key) => { $call.key($name) };
    ($call:ident, $name:ident: KeyOrDryRun) => { $call.key($name) };
    ($call:ident, $name:ident: OrderId) => { $call.path_value($name.sale).path_value($name) };
    ($call:ident, $name:ident: Class) => { $call.path_value($name.name()) };
    ($call:ident, $name:ident: $other:ident) => { $call.path_value($name) };
}

/// For each kind of answer: the type that a method returns, and how it comes from the call's.
#[rustfmt::skip]
macro_rules! answer {
    (type one<$value:ty>) => { $value };
    (type list<$item:ty>) => { List<$item> };
    (type whole_list<$item:ty>) => { Vec<$item> };
    (type feed<>) => { List<serde_json::Value> };
    (type $created:ident<$value:ty $(, $dry_run:ty)?>) => { Answer<$value> };

    (created) => { |answer| answer };
    (created_or_dry_run) => { |answer| answer };
    (whole_list) => { |answer: Answer<List<_>>| answer.value.items };
    ($other:ident) => { |answer: Answer<_>| answer.value };
}

macro_rules! method {
    ([] $($rest:tt)*) => {};
    ([$method:ident] $summary:literal, $route:expr, ($($name:ident: $kind:ident $(<$inner:ty>)?),*),
        $gives:ident<$($answer:ty),*>) => {
        #[doc = $summary]
        pub async fn $method(
            &self,
            $($name: argument!(type $kind $(<$inner>)?)),*
        ) -> Result<answer!(type $gives<$($answer),*>), Error> {
            let call = Outgoing::to($route);
            $(let call = argument!(call, $name: $kind);)*
            call.send(self).await.map(answer!($gives))
        }
    };
}

macro_rules! methods {
    ($module:ident, $feature:ident, $tag:literal; $(
        #[doc = $summary:literal]
        $name:ident = $http_method:ident $path:literal {
            scope: $($scope:ident)|+, shed: $shed:expr, metric: $metric:ident, takes: $takes:tt,
            gives: $gives:ident<$($answer:ty),*>, client: $method:tt,
        }
    )*) => {
        #[doc = $tag]
        impl Client {
            $(method! { $method $summary, &$module::routes::$name, $takes, $gives<$($answer),*> })*
        }
    };
}

hongbao_protocol::envelope_calls!(methods);
hongbao_protocol::sale_calls!(methods);
hongbao_protocol::wallet_calls!(methods);
hongbao_protocol::coupon_calls!(methods);
hongbao_protocol::admin_calls!(methods);
