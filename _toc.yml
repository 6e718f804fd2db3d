format: jb-book
root: book/index
parts:
  - caption: Start here
    chapters:
      - file: book/start/tour
      - file: book/start/primer
  - caption: I. Equal predictions
    chapters:
      - file: book/identifiability/index
      - file: book/identifiability/subspaces
      - file: book/identifiability/equivalence
      - file: book/identifiability/all-or-none
      - file: book/identifiability/probes-and-steering
      - file: book/identifiability/parallels
      - file: book/identifiability/released-models
  - caption: II. Close predictions
    chapters:
      - file: book/closeness/index
      - file: book/closeness/small-kl
      - file: book/closeness/log-likelihood-variance
      - file: book/closeness/logit-distance
      - file: book/closeness/what-kl-guarantees
      - file: book/closeness/similarity-bounds
      - file: book/closeness/whole-spectrum
      - file: book/closeness/independent-runs
      - file: book/closeness/distillation
      - file: book/closeness/real-images
      - file: book/closeness/bounds-in-practice
  - caption: III. The geometry of the outputs
    chapters:
      - file: book/geometry/index
      - file: book/geometry/sphere
      - file: book/geometry/fisher-metric
      - file: book/geometry/training-loss
      - file: book/geometry/read-out
      - file: book/geometry/curvature
      - file: book/geometry/gauge
      - file: book/geometry/convergence
      - file: book/geometry/rank-stability
      - file: book/geometry/resolution
      - file: book/geometry/agreement
      - file: book/geometry/overlap
      - file: book/geometry/tokenizers
      - file: book/geometry/attenuation
      - file: book/geometry/consensus
      - file: book/geometry/people
      - file: book/geometry/transfer
  - caption: IV. Learning and steering
    chapters:
      - file: book/control/index
      - file: book/control/spectrum
      - file: book/control/rank-shifts
      - file: book/control/effective-dimension
      - file: book/control/clusters
      - file: book/control/dynamics
      - file: book/control/turning
      - file: book/control/learning
      - file: book/control/natural-step
      - file: book/control/conjugate-gradients
      - file: book/control/steering
      - file: book/control/editing
      - file: book/control/features
  - caption: V. Beyond the papers
    chapters:
      - file: book/beyond/index
      - file: book/beyond/certificates
      - file: book/beyond/relative-error
      - file: book/beyond/whitened-distillation
      - file: book/beyond/recovery
      - file: book/beyond/relations
      - file: book/beyond/published-relations
      - file: book/beyond/parallelism
      - file: book/beyond/selection
      - file: book/beyond/procedure
      - file: book/beyond/outside-the-battery
      - file: book/beyond/unseen-inputs
      - file: book/beyond/open-problems
  - caption: Your own models
    chapters:
      - file: book/reference/compare
      - file: book/reference/recipes
      - file: book/reference/report
      - file: book/reference/steering
      - file: book/reference/package
      - file: book/reference/speed
  - caption: Reference
    chapters:
      - file: book/reference/notation
      - file: book/reference/checks
      - file: book/reference/proving
      - file: book/reference/running
      - file: book/reference/ledger
      - file: book/reference/by-paper
      - file: book/reference/reproductions
      - file: book/reference/pitfalls
      - file: book/reference/citing
      - file: book/reference/record
      - file: book/reference/studies
      - file: book/reference/runs
      - file: book/reference/api
      - file: book/reference/bibliography
