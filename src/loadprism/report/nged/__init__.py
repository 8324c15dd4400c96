"""The five Delta tables that National Grid Electricity Distribution takes, keyed by its `id`."""
