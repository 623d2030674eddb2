//! Private MySQL and memcached servers, for `hongbao dev`, the tests and the benchmarks.
//!
//! They listen on loopback, read none of the machine's configuration, and end with this process however it ends.
//! OceanBase cannot be kept to loopback, so it starts only in a network namespace that has nothing else.
//! Every call blocks, and may be made from any thread.

mod flavor;
mod group;
mod memcached;
mod mysql;
mod oceanbase;
mod port;
mod process;
mod secret;

pub use crate::flavor::{Flavor, Size, check_program};
pub use crate::group::Group;
pub use crate::memcached::Memcached;
pub use crate::mysql::Mysql;
pub use crate::port::free_port;
pub use crate::process::Process;
pub use crate::secret::{load_or_create_secret, write_private};
