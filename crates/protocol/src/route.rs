//! What a declaration says of a call, and the router.
//!
//! Each feature keeps its declarations in a macro, such as `wallet_calls!`. This crate expands it
//! into routes and requests, and the Rust client expands it into methods. Every field is required:
//!
//! | Field | Says |
//! |---|---|
//! | the doc comment | the summary in OpenAPI, and the client method's documentation |
//! | `scope` | the scope that the API key needs; with `A \| B`, either one |
//! | `shed` | the call's [`Class`]. An overload or a pause refuses calls by class; with `None`, neither refuses this one |
//! | `metric` | the [`Operation`] that it is counted under |
//! | `takes` | its [arguments](super::argument), with those of the path in the path's order |
//! | `gives` | its answer: `one<T>`, `list<T>`, `created<T>`, or another method of OpenAPI's `Description`, with `<>` if it takes no type |
//! | `client` | the Rust client's method, or `[]` if that is written by hand. In the other clients a method has the call's name |

use arrayvec::ArrayVec;
use hongbao_types::{Class, Operation, Refusal, Scope};
use http::Method;

use crate::{Request, call::Reader};

/// Served over HTTP alone, and without a key.
pub const OPENAPI_PATH: &str = "/v1/openapi.json";

/// One call of the API.
#[derive(Debug)]
pub struct Route {
    pub method: Method,
    /// With its parameters in braces.
    pub path: &'static str,
    /// A key needs one of these.
    pub scopes: &'static [Scope],
    pub shed: Option<Class>,
    pub metric: Operation,
    pub(crate) read: fn(&mut Reader) -> Result<Request, Refusal>,
    #[cfg(feature = "openapi")]
    pub(crate) describe: fn(&mut super::openapi::Description),
}

/// The values of a path's parameters, in order.
pub(crate) type PathValues<'a> = ArrayVec<&'a str, 2>;

/// Expands one feature's declarations into its `Request`, its `routes` and their list.
macro_rules! declare {
    ($module:ident, $feature:ident, $tag:literal; $(
        #[doc = $summary:literal]
        $name:ident = $method:ident $path:literal {
            scope: $($scope:ident)|+, shed: $shed:expr, metric: $metric:ident,
            takes: ($($argument:ident: $kind:ident $(<$inner:ty>)?),*),
            gives: $gives:ident<$($answer:ty),*>, client: [$($client:ident)?],
        }
    )*) => {
        #[derive(Debug, PartialEq)]
        pub enum Request {$(
            #[doc = $summary]
            $name { $($argument: <$kind $(<$inner>)? as Argument>::Value),* },
        )*}

        pub(crate) const ROUTES: &[&$crate::route::Route] = &[$(&routes::$name),*];

        #[expect(non_upper_case_globals, reason = "a route has the name of its request")]
        pub mod routes {
            use super::*;
            use $crate::route::Route;

            $(pub static $name: Route = Route {
                method: http::Method::$method,
                path: $path,
                scopes: &[$(Scope::$scope),+],
                shed: $shed,
                metric: Operation::$metric,
                read: |_reader| {
                    $(let $argument = <$kind $(<$inner>)?>::read(stringify!($argument), _reader)?;)*
                    Ok($crate::Request::$feature(Request::$name { $($argument),* }))
                },
                #[cfg(feature = "openapi")]
                describe: |description| {
                    description.name(stringify!($name), stringify!($module), $tag, $summary);
                    $(description.takes::<$kind $(<$inner>)?>(stringify!($argument));)*
                    description.$gives::<$($answer),*>();
                },
            };)*
        }
    };
}
pub(crate) use declare;

impl Route {
    pub fn all() -> impl Iterator<Item = &'static Self> {
        super::ROUTES.into_iter().flatten().copied()
    }

    /// As an `Allow` header lists them; `None` if the API has no such path.
    pub fn allowed_methods(path: &str) -> Option<&'static str> {
        let takes = |method| Self::find(&method, path).is_some();
        match (takes(Method::GET) || path == OPENAPI_PATH, takes(Method::POST)) {
            (true, true) => Some("GET, HEAD, POST"),
            (true, false) => Some("GET, HEAD"),
            (false, true) => Some("POST"),
            (false, false) => None,
        }
    }

    pub(crate) fn find<'a>(
        method: &Method,
        path: &'a str,
    ) -> Option<(&'static Self, PathValues<'a>)> {
        let mut routes = Self::all().filter(|route| route.method == method);
        routes.find_map(|route| Some((route, route.values_in(path.trim_end_matches('/'))?)))
    }

    /// `None` unless the path is this route's.
    fn values_in<'a>(&self, path: &'a str) -> Option<PathValues<'a>> {
        let (mut given, mut values) = (path.split('/'), PathValues::new());
        for segment in self.path.split('/') {
            match given.next()? {
                value if segment.starts_with('{') => values.push(value),
                word if word != segment => return None,
                _ => {}
            }
        }
        given.next().is_none().then_some(values)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_route_is_found_at_its_own_path() {
        for route in Route::all() {
            let (found, values) = Route::find(&route.method, route.path).unwrap();
            let named = route.path.split('/').filter(|segment| segment.starts_with('{'));
            assert!(std::ptr::eq(found, route) && named.eq(values), "{}", route.path);
            assert!(Route::find(&Method::PUT, route.path).is_none());
        }
    }
}
