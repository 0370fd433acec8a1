include: _common.yml
task: local_kobest_boolq
dataset_kwargs:
  data_files: {test: ../../../../../shared/data/corpus/bench-kobest.jsonl.gz}
process_docs: !function subsets.boolq
doc_to_text: text
doc_to_choice: choices
