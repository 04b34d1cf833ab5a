"""From a model and expected counts to tables: the kinds of table, and EM."""
