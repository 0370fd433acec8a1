include: _common.yml
task: local_mmlu
dataset_kwargs:
  data_files: {test: ../../../../../shared/data/corpus/bench-mmlu.jsonl.gz}
process_docs: !function subsets.mmlu
doc_to_text: "{{text}}\nA. {{choices[0]}}\nB. {{choices[1]}}\nC. {{choices[2]}}\nD. {{choices[3]}}\nAnswer:"
doc_to_choice: [A, B, C, D]
