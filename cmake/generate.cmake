# Builds the generator and runs it on the declarations, rules and registries.
