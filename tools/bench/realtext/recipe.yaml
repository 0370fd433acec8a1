# The whole pipeline on real text, sized for two CPU cores. It reads the outside
# data beside the checkout. docs/benchmarks.md has the command and the results.
name: realtext
tokenizer: ../../../../shared/data/tokenizers/polyglot-ko/tokenizer.json
llm: {model: HuggingFaceTB/SmolLM2-360M-Instruct}
corpora:
  - {name: ko-wiki, path: ../../../../shared/data/corpus/ko-wiki.jsonl.gz, language: ko, weight: 55}
  - {name: ko-d2l, path: ../../../../shared/data/corpus/ko-d2l.jsonl.gz, language: ko, weight: 5}
  - {name: en, path: ../../../../shared/data/corpus/en-*.jsonl.gz, language: en, weight: 25}
  - {name: math, path: ../../../../shared/data/corpus/math-gsm8k-train.jsonl.gz, language: en, weight: 7}
  - {name: qa, path: ../../../../shared/data/corpus/code-stackexchange-matheducators.jsonl.gz, language: en, weight: 7}
  - name: math-ko
    path: ../../../../shared/data/corpus/math-gsm8k-train.jsonl.gz
    language: en
    select: {field: id, in: [gsm8k-train-0, gsm8k-train-1]}
    translate: {to: ko}
    score: {rubric: edu}
    weight: 0.5
    optional: true
  - name: ko-wiki-scored
    path: ../../../../shared/data/corpus/ko-wiki.jsonl.gz
    language: ko
    select: {field: id, in: [kowiki-668, kowiki-688]}
    score: {rubric: edu}
    weight: 0.5
    optional: true
train:
  model: {layers: 4, hidden: 128, heads: 4, kv_heads: 2}
  steps: 500
  seq_len: 512
  micro_batch: 2
  global_batch: 4
  lr: 3e-3
  validation: 0.01
  checkpoint_every: 100
eval:
  tasks: [local_mmlu, local_kobest_boolq, local_kobest_copa, local_kobest_hellaswag]
  shots: [0, 5]
  limit: 200
  include: tasks
