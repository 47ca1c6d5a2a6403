format: jb-book
root: book/index
parts:
  - caption: Overview
    chapters:
      - file: book/scorecard
      - file: book/figures
      - file: book/protocols
      - file: book/gaps
      - file: book/glossary
  - caption: "Lee & Loo: SO-ConvESN"
    chapters:
      - file: book/background
      - file: notebooks/soconvesn/3_1_framework
      - file: notebooks/soconvesn/3_2_1_sorn
      - file: notebooks/soconvesn/3_2_2_recurrence
      - file: notebooks/soconvesn/3_3_network
      - file: notebooks/soconvesn/4_1_datasets
      - file: notebooks/soconvesn/4_2_preprocessing
      - file: notebooks/soconvesn/4_3_sorn_effects
      - file: notebooks/soconvesn/4_4_tuning
      - file: notebooks/soconvesn/4_5_explainability
      - file: notebooks/soconvesn/4_6_reproducibility
      - file: notebooks/soconvesn/4_7_baseline
      - file: notebooks/soconvesn/4_7_search_spaces
      - file: notebooks/soconvesn/4_7_optimisers
      - file: notebooks/soconvesn/4_7_errors
      - file: notebooks/soconvesn/4_7_readings
      - file: notebooks/soconvesn/4_7_reservoirs
      - file: notebooks/soconvesn/4_7_convesn
      - file: notebooks/soconvesn/4_7_comparison
      - file: notebooks/soconvesn/4_8_rehabilitation
      - file: notebooks/soconvesn/5_conclusions
  - caption: "Tong & Yu: cuckoo search"
    chapters:
      - file: notebooks/cuckoo/2_cuckoo_search
      - file: notebooks/cuckoo/2_sampler_benchmark
      - file: notebooks/cuckoo/3_1_lssvm
      - file: notebooks/cuckoo/3_2_lstm
      - file: notebooks/cuckoo/4_1_positioning
      - file: notebooks/cuckoo/4_2_smart_homes
      - file: notebooks/cuckoo/4_2_searches
      - file: notebooks/cuckoo/4_2_4_strategies
      - file: notebooks/cuckoo/5_soconvesn
      - file: notebooks/cuckoo/5_swarms
      - file: notebooks/cuckoo/5_conclusions
  - caption: Beyond the papers
    chapters:
      - file: notebooks/beyond/default_model
      - file: notebooks/beyond/self_organization
      - file: notebooks/beyond/confidence
      - file: notebooks/beyond/noise
      - file: notebooks/beyond/time_series
      - file: notebooks/beyond/untrimmed
      - file: notebooks/beyond/explanations
      - file: notebooks/beyond/hands
      - file: notebooks/beyond/recurrence
      - file: notebooks/beyond/own_data
      - file: notebooks/beyond/speed
  - caption: Reference
    chapters:
      - file: book/installing
      - file: book/rerunning
      - file: book/data
      - file: book/limits
      - file: book/search
      - file: book/cuckoo
      - file: book/api
      - file: book/contributing
      - file: book/status
      - file: book/bibliography
