# Compiles the .proto subsets with protobuf-c.
