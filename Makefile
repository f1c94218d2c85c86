PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
DEMO = build/demo

# A system MPI wins. Without one, the mpich wheel brings mpicc, mpiexec and the library.
SYSTEM_MPICC := $(filter-out $(abspath $(VENV))/%,$(shell command -v mpicc))
MPI_EXTRA := $(if $(SYSTEM_MPICC),,mpich)
# The installation is editable, so only a change to one of these installs again.
SOURCES := pyproject.toml constraints.txt CMakeLists.txt $(shell find bindings -type f)

export PATH := $(abspath $(VENV))/bin:$(PATH)
# Let Open MPI run in containers and on small machines; let MPICH's waiting ranks yield.
export OMPI_ALLOW_RUN_AS_ROOT = 1
export OMPI_ALLOW_RUN_AS_ROOT_CONFIRM = 1
export OMPI_MCA_rmaps_base_oversubscribe = 1
export PRTE_MCA_rmaps_default_mapping_policy = :oversubscribe
export MPIR_CVAR_ENABLE_HEAVY_YIELD = 1
export MPIR_CVAR_CH4_PROGRESS_THROTTLE = 1
export MPIR_CVAR_CH4_PROGRESS_THROTTLE_NO_PROGRESS_COUNT = 64

.PHONY: demo install quick test lint clean

demo: install
	rm -rf $(DEMO) && mkdir -p $(DEMO)
	$(MAKE) -s -C bindings/example HOST=../../$(DEMO)/host
	cd $(DEMO) && mpiexec -n 2 ./host --snapshots snapshots --outputs 1
	cd $(DEMO) && virgo-train snapshots/snap_000 -o model
	cd $(DEMO) && mpiexec -n 2 ./host --model model --run run
	cd $(DEMO) && virgo-inline tree run --halo 1
	cd $(DEMO) && virgo-inline export run -o export && cut -d, -f1-5 export/fronts.csv
	cd $(DEMO) && virgo-inline map run --axis z --frequency 1.4e9 -o radio.fits -o radio.png
	cd $(DEMO) && virgo-inline report run -o report.html

install: $(VENV)/installed

$(VENV)/installed: $(SOURCES)
	test -x $(VENV)/bin/python || $(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install --quiet -c constraints.txt -e ".[development$(MPI_EXTRA:%=,%)]"
	touch $@

quick: install
	$(VENV)/bin/pytest -m "not slow"

# The doctor compiles the kernels, so that the two workers do not race for numba's cache.
test: install
	$(VENV)/bin/virgo-inline doctor
	$(VENV)/bin/pytest -n 2 --dist loadfile --durations 10

lint: install
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy

clean:
	rm -rf build $(VENV)
