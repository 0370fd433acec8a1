# An lm-eval task on model-written questions. Chance is 25%.
task: sample_ko
dataset_path: json
dataset_kwargs:
  data_files: {test: sample_ko.jsonl}  # relative to the folder that eval.include names
test_split: test
fewshot_split: test
output_type: multiple_choice
doc_to_text: "질문: {{question}}\n답:"
doc_to_choice: choices
doc_to_target: answer
metric_list:
  - {metric: acc, aggregation: mean, higher_is_better: true}
metadata: {version: 1}
