# Builds the example host as a simulation's own Makefile would, with HDF5 where there is one.
MPICC ?= mpicc
HOST ?= host
CFLAGS ?= -O3 -Wall -Wextra
HDF5 ?= $(shell pkg-config --cflags --libs hdf5 2>/dev/null)
SOURCES = host.c simulation.c dark_matter.c snapshot.c

$(HOST): $(SOURCES) simulation.h
	@echo "$(MPICC) $(SOURCES) \$$(virgo-inline config --cflags --libs) $(HDF5)"
	@$(MPICC) $(CFLAGS) $(SOURCES) -o "$@" $(shell virgo-inline config --cflags --libs) \
		$(if $(HDF5),-DHAVE_HDF5 $(HDF5)) -lm
