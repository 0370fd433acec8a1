# An LLM judges 2,000 documents, and a student model learns from those to score the rest.
# Put a corpus in web/, and the addresses of the model's servers in endpoints.txt.
# nuruk run recipe.yaml --trial 100 shows how the rubric judges, and nuruk report scores how far the student can be trusted.
name: distilled-judge
llm: {model: Qwen/Qwen3-Next-80B-A3B-Instruct, endpoints_file: endpoints.txt}
curate: {dedup: near}
corpora:
  - name: web
    path: web/
    language: ko
    stages:
      - score:
          prompt: rubric.txt
          scale: [0, 10]
          sample: 2000    # raising it pays only for the new documents
          keep: 0.3       # changing it asks nothing again
