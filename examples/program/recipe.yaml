# Passes a corpus through a script of your own, and writes the kept text to out/text/. It needs no tokenizer and no LLM.
name: program
corpora:
  - name: korean
    path: ../quickstart/data/korean.jsonl
    language: ko
    stages:
      - program:
          command: [python3, variety.py]
          files: [unwanted.txt]    # editing this file or the script redoes the stage
          keep: 0.8                # the best four fifths of the text, by the script's score
