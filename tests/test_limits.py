"""Training's memory estimate, and its behaviour under Slurm."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from helpers import PROGRAM, QUICK, error_of, make_pairs, run

SBATCH = {"SLURM_JOB_ID": "7", "SLURM_NTASKS": "2", "SLURM_PROCID": "0", "SLURM_TASK_PID": "1"}
SRUN = SBATCH | {"SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": "2"}
# A child's ru_maxrss starts at its parent's, so a small parent measures it.
PRINT_PEAK_BYTES = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(1024 * resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


@pytest.fixture
def train(tmp_path):
    make_pairs(tmp_path / "data")
    return ["train", tmp_path / "data", "--out", tmp_path / "run", "--device", "cpu"]


@pytest.mark.skipif("ASAN_OPTIONS" in os.environ, reason="AddressSanitizer takes memory too")
@pytest.mark.parametrize(
    "options",
    [
        "--model fcn-resnet50 --crop 32x32 --batch 2",
        "--model unet-resnet18 --crop 256x256 --batch 12",
    ],
    ids=["mostly parameters", "mostly activations"],
)
def test_memory_estimate_matches_the_peak_resident_size(train, options):
    # The third step runs after a checkpoint, as in any long run.
    options += " --weights none --iters 3 --checkpoint-every 0.001s --val-every 9 --threads 2"
    command = [sys.executable, "-c", PRINT_PEAK_BYTES, PROGRAM, *train, *options.split()]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    estimate = 1e9 * float(re.search(r"Memory: about ([\d.]+) GB", done.stderr)[1])
    assert 0.95 < estimate / int(done.stdout) < 1.25


def test_training_that_cannot_fit_is_refused(train, tmp_path):
    error = error_of(*train, "--weights", "none", "--crop", "8192x8192", "--batch", 512)
    assert re.search(r"--batch 512 .* needs \d{5}\.\d GB of memory", error)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    "variables",
    [
        SRUN,
        SRUN | {"SLURM_PROCID": "1"},
        SRUN | {"SLURM_PROCID": "1", "SLURM_PTY_PORT": "4000"},
        SBATCH | {"SLURM_PROCID": "1"},
        {"PMI_SIZE": "2"},
    ],
)
def test_tasks_that_cannot_connect_do_not_train(train, tmp_path, variables):
    assert "srun --mpi=pmix" in error_of(*train, *QUICK, env=os.environ | variables)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    "variables",
    [
        SBATCH,
        SRUN | {"SLURM_STEP_NUM_TASKS": "1"},
        SRUN | {"SLURM_PTY_PORT": "4000"},
        SRUN | {"SLURM_STEP_ID": "4294967290"},
        SRUN | {"FCNSEG_SINGLE_PROCESS": "1"},
    ],
    ids=["sbatch", "one task", "srun --pty bash", "salloc", "independent runs"],
)
def test_single_process_in_an_allocation_trains_alone(train, variables):
    assert "ranks" not in run(*train, *QUICK, env=os.environ | variables).stderr


@pytest.mark.skipif(not shutil.which("mpirun"), reason="needs Open MPI")
def test_slurm_tasks_with_pmix_train_together(train):
    # mpirun stands in for srun as the PMIx server, with its own variable hidden.
    launcher = "mpirun -n 2 --bind-to none --oversubscribe --allow-run-as-root --mca btl ^tcp"
    launcher += " env -u OMPI_COMM_WORLD_SIZE SLURM_STEP_NUM_TASKS=2"
    command = [*launcher.split(), PROGRAM, *train, *QUICK]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stderr.count("2 ranks, each with") == 1
