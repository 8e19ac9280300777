PYTHON ?= python$(shell cat .python-version)
# Photo sets and paintings for the benchmarks, laid out as docs/benchmarks.md says.
DATA ?= ../shared
BIN := .venv/bin

.PHONY: setup demo test bench gpu geometry paths tables brushwork field ablations scale parity pictures bundle

setup: .venv/installed

.venv/installed: pyproject.toml .python-version
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

demo/photos: | setup
	rm -rf $@.partial
	$(BIN)/python -m stylecli.demo $@.partial
	mv $@.partial $@

demo: demo/photos
	$(BIN)/stylecli run demo/photos --style vangogh --out demo/tour.mp4 -w demo/workspace

pictures: demo/photos
	$(BIN)/python -m benchmarks.pictures demo/photos demo/pictures docs/pictures

test: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist loadfile

bench: setup runs/parity/bin/python
	$(BIN)/pip install --quiet --editable '.[bench]'
	$(BIN)/python -m benchmarks.speed $(DATA)

gpu: setup
	$(BIN)/python -m benchmarks.gpu runs/speed

geometry: setup
	$(BIN)/python -m benchmarks.geometry $(DATA)
	$(BIN)/python -m benchmarks.poses $(DATA)

paths: setup
	$(BIN)/python -m benchmarks.paths $(DATA)

tables: setup
	$(BIN)/python -m benchmarks.tables $(DATA)

brushwork: setup
	$(BIN)/python -m benchmarks.brushwork $(DATA)

field: setup
	$(BIN)/python -m benchmarks.field $(DATA) looks

ablations: setup
	$(BIN)/python -m benchmarks.field $(DATA) ablations

scale: setup
	$(BIN)/python -m benchmarks.scale

runs/parity/bin/python:
	micromamba create --yes --quiet --prefix ./runs/parity --channel conda-forge \
		python=3.9 'pytorch3d=0.7.4=cpu*' 'numpy<2' torchvision scipy tqdm pip
	$@ -m pip install --quiet --no-deps lpips==0.1.4

parity: setup runs/parity/bin/python
	$(BIN)/python -m benchmarks.parity

bundle: setup
	$(BIN)/python -m benchmarks.bundle $(DATA)
