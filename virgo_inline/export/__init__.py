"""A run folder as HDF5, CSV and other text. A host never imports it, because of h5py."""
