rules:
  - id: score_spark
    en: Never tell the spark index.
    always:
      - spark index:? \d
