#!/bin/bash
# Trains to the end, however often the job is pre-empted or runs out of time. With Imitate's
# environment active, give it the arguments of `imitate train`:
#
#     sbatch examples/slurm/train.sbatch demos --out runs/policy.safetensors --minutes 600
#
# Options before the script's name replace those below, as in `sbatch --gpus-per-node=4 …`.

#SBATCH --job-name=imitate
#SBATCH --nodes=1
#SBATCH --gpus-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --mem=32G
#SBATCH --time=04:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@180

# Pretrained encoders come from the cache, with no wait for a network that is not there.
export HF_HUB_OFFLINE=1

launcher=(python)
if ((${SLURM_GPUS_ON_NODE:-0} > 1)); then
    launcher=(torchrun --standalone --local-addr=127.0.0.1 --nproc-per-node="$SLURM_GPUS_ON_NODE")
fi

# In the background, since bash holds signals back while a command runs in the foreground.
"${launcher[@]}" -m imitate train "$@" &
training=$!

# TERM is pre-emption, after which Slurm requeues the job, or scancel, after which nothing should.
# USR1 is the warning of the time limit, after which we must requeue it ourselves.
out_of_time=false
trap 'kill -TERM $training' TERM
trap 'out_of_time=true; kill -TERM $training' USR1

# A signal ends `wait` early, while the checkpoint is still being written.
while kill -0 $training 2>/dev/null; do
    wait $training
done
wait $training
status=$?

if $out_of_time && ((status != 0)); then
    scontrol requeue "$SLURM_JOB_ID"
fi
exit $status
