include: _common.yml
task: local_kobest_hellaswag
dataset_kwargs:
  data_files: {test: ../../../../../shared/data/corpus/bench-kobest.jsonl.gz}
process_docs: !function subsets.hellaswag
doc_to_text: text
doc_to_choice: choices
