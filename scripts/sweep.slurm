#!/bin/bash
#SBATCH --job-name=fleet
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=16
#SBATCH --gpus-per-node=1
#SBATCH --mem=64G
#SBATCH --time=04:00:00
#SBATCH --signal=B:TERM@60
#
# Starts Ray on every node of the allocation and runs a sweep. With fleet's environment active:
#
#   sbatch scripts/sweep.slurm experiment=architectures model.name=/shared/weights out=/shared/sweep
#
# Submit the same command again to finish a sweep that reached the time limit.
set -euo pipefail

export RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:1/
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_TOKEN
# Ray would put its sockets in $TMPDIR, whose path under SLURM is often too long for one.
export RAY_TMPDIR=${RAY_TMPDIR:-/tmp}

mapfile -t nodes < <(scontrol show hostnames "$SLURM_JOB_NODELIST")
head_ip=$(getent ahostsv4 "${nodes[0]}" | awk 'NR == 1 {print $1}')
port=$((20000 + SLURM_JOB_ID % 10000))
gpus=${SLURM_GPUS_PER_NODE:-0}
# Without these flags, Ray would count the CPUs and GPUs of the whole machine, not of the allocation.
ray_flags=(--num-cpus "$SLURM_CPUS_PER_TASK" --num-gpus "${gpus##*:}" --min-worker-port 0 --max-worker-port 0 --block)

step_pids=()
trap 'kill "${step_pids[@]}" 2>/dev/null || true; wait' EXIT
# start_on_node NODE COMMAND...: starts COMMAND on NODE as a background job step. `ray start` keeps the limit
# on open files that it inherits, and each actor needs 5, so the step first raises it to the node's hard limit.
start_on_node() {
    srun --nodes=1 --ntasks=1 --cpus-per-task="$SLURM_CPUS_PER_TASK" --nodelist="$1" \
        bash -c 'ulimit -Sn hard; exec "$@"' bash "${@:2}" &
    step_pids+=($!)
}
# wait_for_nodes COUNT: blocks until COUNT Ray nodes are alive, or fails after 300 seconds.
wait_for_nodes() {
    python - "$head_ip:$port" "$1" <<'PYTHON'
import sys, time, ray

deadline = time.monotonic() + 300
while time.monotonic() < deadline:
    try:
        ray.init(sys.argv[1], logging_level="ERROR", ignore_reinit_error=True)
        if sum(node["Alive"] for node in ray.nodes()) >= int(sys.argv[2]):
            sys.exit()
    except ConnectionError:
        pass
    time.sleep(2)
sys.exit(f"fewer than {sys.argv[2]} Ray nodes joined in 300 s")
PYTHON
}

start_on_node "${nodes[0]}" ray start --head --node-ip-address "$head_ip" --port "$port" \
    --include-dashboard false "${ray_flags[@]}"
wait_for_nodes 1
for node in "${nodes[@]:1}"; do
    start_on_node "$node" ray start --address "$head_ip:$port" "${ray_flags[@]}"
done
wait_for_nodes "${#nodes[@]}"

RAY_ADDRESS=$head_ip:$port fleet run -m "$@" &
sweep_pid=$!
trap 'kill "$sweep_pid"; wait "$sweep_pid"' TERM
wait "$sweep_pid"
