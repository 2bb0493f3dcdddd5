#!/bin/sh
# Runs two_phases.py on four grids of simulated servers, side by side, as they only sleep. The one argument is a CSV
# of batch times with the columns model, gpu, precision, batch, avg_ms and p99_ms.
set -eu
export TABLE="$1"
resnets=resnet50,resnext101-32x4d,se-resnext101-32x4d
efficientnets=efficientnet-b0,efficientnet-b4,efficientnet-widese-b0,efficientnet-widese-b4

compare() {
  row=$(GPU="$1" python -m tools.benchmarks.two_phases --protocol KServeV1 --model any \
    --samples examples/translation/samples.jsonl --command 'python -S tools/benchmarks/published_server.py "$TABLE" "$GPU"' \
    --parameter "MODEL=$2" --parameter "PRECISION=$3" --objective 100ms)
  echo "| $1 $row"
}

compare T4 $resnets fp32,amp &
compare "V100 16GB" $resnets fp32,amp &
compare "V100 16GB" $efficientnets fp32,amp &
compare "A100 80GB" $efficientnets tf32,amp &
wait
