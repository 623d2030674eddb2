//! Private MySQL and memcached servers under one directory.
