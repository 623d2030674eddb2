//! Private MySQL and memcached servers, for `hongbao dev`, the tests and the benchmarks.
//!
//! They listen on loopback, read none of the machine's configuration, and end with this process however it ends.
//! Every call blocks, and may be made from any thread.

mod flavor;
mod group;
mod memcached;
mod mysql;
mod port;
mod process;
mod secret;

pub use flavor::{Flavor, Size};
pub use group::Group;
pub use memcached::Memcached;
pub use mysql::Mysql;
pub use port::free_port;
pub use process::Process;
pub use secret::{kept_secret, write_private};
