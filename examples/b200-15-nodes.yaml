# The reference run: Qwen3-0.6B's architecture from random weights, on half of a
# trillion Korean and English tokens, with NeMo on 15 nodes of 8 B200s.
#
# The weights are an example, not that run's, and the paths and field names stand
# for your own copies: try each with nuruk inspect. This recipe has never run.
#
#   nuruk check examples/b200-15-nodes.yaml --show-job
name: b200-15-nodes
tokenizer: K-intelligence/Midm-2.0-Mini-Instruct

llm:
  model: Qwen/Qwen3-Next-80B-A3B-Instruct
  endpoints_file: /lustre/nuruk/endpoints.txt  # kept by deploy/sglang.sbatch

corpora:
  - {name: fineweb-edu, path: "s3://raw/fineweb-edu/*.parquet", language: en, weight: 50}
  - name: fineweb-edu-ko
    path: "s3://raw/fineweb-edu/*.parquet"
    language: en
    select: {field: score, min: 3.5, fraction: 0.5}
    translate: {to: ko}
    score: {rubric: edu, min: 3}
    weight: 25
  - {name: modu-news, path: /lustre/raw/modu/NIKL_NEWSPAPER*.zip, language: ko, score: {rubric: news}, weight: 3}
  - {name: modu-written, path: /lustre/raw/modu/NIKL_WRITTEN*.zip, language: ko, score: {rubric: edu}, weight: 1}
  - {name: ai-hub, path: /lustre/raw/ai-hub, language: ko, score: {rubric: edu}, weight: 3}
  - {name: haerae-webtext, path: "s3://raw/KOREAN-WEBTEXT/*.parquet", language: ko, score: {rubric: edu}, weight: 2}
  - {name: korean-web-collection, path: "s3://raw/korean-web-collection/*", language: ko, score: {rubric: edu}, weight: 6}
  - {name: open-web-math, path: "s3://raw/open-web-math/*.parquet", language: en, weight: 4}
  - {name: algebraic-stack, path: "s3://raw/algebraic-stack/*.jsonl.zst", language: en, weight: 3}
  - {name: stackexchange, path: "s3://raw/stackexchange/*/Posts.xml", language: en, weight: 3}

train:
  model: qwen3-0.6b
  framework: nemo
  executor: slurm
  tokens: 500B
  seq_len: 4096
  micro_batch: 8
  global_batch: 960
  warmup_steps: 2000
  lr: 3e-4
  checkpoint_every: 1000
  nodes: 15
  gpus_per_node: 8
  workdir: /lustre/nuruk
  env: {NCCL_DEBUG: WARN}
  slurm:
    partition: b200
    time: "24:00:00"
    container: /images/nemo-26.08.sqsh  # enroot import docker://nvcr.io#nvidia/nemo:26.08
    flags: [--exclusive, --mem=0]

eval:
  tasks: [haerae, kmmlu, mmlu]
  shots: [0, 5]
  every: 10
  baselines: [Qwen/Qwen3-0.6B-Base]
  prompts: [대한민국의 수도는, 광합성이란, The derivative of sin x is]
  slurm: {partition: b200, time: "4:00:00", flags: [--cpus-per-task=8, --mem=64G]}
