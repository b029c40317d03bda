# Wraps the CMake presets, and first makes the environment that they need.
#   make                      build build/bin/fcnseg
#   make demo [DATA=folder]   train, score and predict
#   make python               build the Python package into build/python
#   make test                 run the tests
#   make lint, make format    check or format the source
#   make parity, make bench   compare results and speed with other engines; options go in ARGS
#   make train_bench, make accuracy_bench    the same for a step of training, and for its scores
#   make install [PREFIX=..]  install the programs and the C++ libraries
#   make wheel, make conda    build a package into dist/
#   make cuda                 build build/cuda/bin/fcnseg against the PyTorch of PYTHON (python3)
#   make gpu-bundle           pack build/fcnseg-gpu.tar.xz, which builds on a host with no network
#   make gpu-rehearsal        unpack and run that bundle here, against PyPI's PyTorch, without a GPU

ENV := .deps/env
PEERS := .deps/peers
PACKAGING := .deps/packaging
# The CUDA build takes the machine's own compiler and Python, and only what it lacks from here.
HOST_PATH := $(PATH)
BUNDLE := build/fcnseg-gpu
REHEARSAL := .deps/rehearsal
export PATH := $(CURDIR)/$(ENV)/bin:$(PATH)

.PHONY: all python demo test lint format parity bench train_bench accuracy_bench install wheel conda cuda gpu-bundle gpu-rehearsal $(BUNDLE) clean
.NOTPARALLEL:

all: build/build.ninja
	$(ENV)/bin/cmake --build --preset programs

python: all
	$(ENV)/bin/cmake --build --preset programs --target fcnseg_python

demo: all
	build/bin/fcnseg demo $${DATA:+"$$DATA"} --out runs/demo-$$(date +%Y%m%d-%H%M%S)

test: build/build.ninja
	$(ENV)/bin/cmake --build --preset everything
	$(ENV)/bin/ctest --preset all

lint format: build/build.ninja
	scripts/lint.sh $@

parity bench train_bench accuracy_bench: build/build.ninja $(PEERS)/.done
	$(ENV)/bin/cmake --build --preset everything
	$(PEERS)/bin/python bench/$@.py $(ARGS)

install: build/build.ninja
	$(ENV)/bin/cmake --build --preset programs --target fcnseg fcnseg-torch fcnseg_train_shared
	$(ENV)/bin/cmake --install build $${PREFIX:+--prefix "$$PREFIX"}

# Without LibTorch, which would make it many times the size.
wheel: $(ENV)/.done $(PACKAGING)/.done
	rm -rf build-wheel
	CXX=g++ CMAKE_CXX_COMPILER_LAUNCHER=ccache CMAKE_PREFIX_PATH="$(CURDIR)/$(ENV)" \
	  $(ENV)/bin/pip wheel . --no-deps --no-build-isolation --wheel-dir build-wheel \
	  -C build-dir=build-wheel -C cmake.define.FCNSEG_WITH_TORCH=OFF
	PATH="$$PATH:$(CURDIR)/$(PACKAGING)/bin" python packaging/bundle_wheel.py build-wheel/*.whl dist

conda: $(PACKAGING)/.done
	$(PACKAGING)/bin/rattler-build build --recipe packaging/recipe.yaml --channel conda-forge --output-dir dist/conda

cuda: $(BUNDLE)
	PATH="$(HOST_PATH):$(CURDIR)/$(ENV)/bin" $(BUNDLE)/run build
	ln -sfn fcnseg-gpu/build build/cuda

gpu-bundle: $(BUNDLE)
	tar -C build --exclude=fcnseg-gpu/build -cf $(BUNDLE).tar fcnseg-gpu
	xz --force --x86 --lzma2=preset=2 $(BUNDLE).tar
	test $$(stat -c %s $(BUNDLE).tar.xz) -lt $$((55 << 20))

gpu-rehearsal: gpu-bundle $(REHEARSAL)/.done
	rm -rf build/rehearsal && mkdir build/rehearsal
	tar -C build/rehearsal -xf $(BUNDLE).tar.xz
	PATH="$(CURDIR)/$(REHEARSAL)/bin:$(HOST_PATH)" build/rehearsal/fcnseg-gpu/run rehearse

$(BUNDLE): build/build.ninja
	$(ENV)/bin/cmake --build build --target fcnseg
	scripts/gpu-bundle/stage.sh $(ENV) $@

clean:
	rm -rf build build-wheel

build/build.ninja: $(ENV)/.done CMakePresets.json
	$(ENV)/bin/cmake --preset release --fresh

# The copy tells a changed file from one that was only touched.
$(ENV)/.done: environment.yml
	cmp -s $< $@ || scripts/make-env.sh $< "$(CURDIR)/$(ENV)"
	cp $< $@

$(PACKAGING)/.done: packaging/environment.yml
	scripts/make-env.sh $< "$(CURDIR)/$(PACKAGING)"
	touch $@

# OpenVINO runs without its telemetry package, and then reports nothing. PaddleSeg and pytorch-fcn
# ask for libraries too old to install, which their models do not need.
$(PEERS)/.done: bench/requirements.txt | $(ENV)/.done
	$(ENV)/bin/python -m venv $(PEERS)
	$(PEERS)/bin/pip install --quiet --requirement $<
	$(PEERS)/bin/pip install --quiet --no-deps paddleseg==2.8.0 torchfcn==1.9.7
	$(PEERS)/bin/pip uninstall --quiet --yes openvino-telemetry
	touch $@

$(REHEARSAL)/.done: | $(ENV)/.done
	$(ENV)/bin/python -m venv $(REHEARSAL)
	$(REHEARSAL)/bin/pip install --quiet 'torch==2.11.*' torchvision safetensors pytest
	touch $@
