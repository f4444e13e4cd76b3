#!/usr/bin/env bash
# The baseline and the ablations on fold 0, each in a few minutes on two cores.
# Usage: benchmarks/ablations.sh DATA OUT
set -euo pipefail
data=$1 out=$2

run() {
    local name=$1 model=$2
    shift 2
    python train.py --config="configs/${model}_a4.py:cpu" --data="$data" --workdir="$out/$name" \
        --fold=0 "$@"
    echo "$name"
    python evaluate.py --workdir="$out/$name"
}

run drn drn --steps=250
run drn_detections drn --steps=250 --config.model.count_from=detections
run drn_features drn --steps=250 --config.model.count_from=features
run drn_last_stage drn --steps=250 --config.model.supervise=last
run drn_one_size drn --steps=250 --config.model.gaussian_sizes=3,3,3,3
run drn_vit drn --steps=250 --config.train.start=none --config.model.level=2 \
    --config.model.backbone='{"name": "vit", "frozen_layers": 12}' --config.model.width=48
run baseline baseline --steps=1300
run msr_one_level msr --config.model.levels=3 --steps=1300
run msr msr --steps=1300
for fusion in least_variance mean; do
    echo "msr_$fusion"
    python evaluate.py --workdir="$out/msr" --fusion="$fusion" --out="$out/msr_$fusion"
done
