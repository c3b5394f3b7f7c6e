configMapGenerator:
  - name: postgres
    files: [init.sql]
