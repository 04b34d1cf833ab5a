"""From expected counts to tables. Everything here works on arrays."""
