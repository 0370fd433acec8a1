dataset_path: json
test_split: test
fewshot_split: test
output_type: multiple_choice
doc_to_target: answer
metric_list:
  - {metric: acc, aggregation: mean, higher_is_better: true}
metadata: {version: 1}
