# Simulated data for the demo: no value comes from a real plant, bank or patient.
format: 1

label: readmitted  # a row whose label is empty gets scored
positive: "yes"  # the event
negative: ["no"]
# delivery: snapshot  # each file is the whole table
# label_delay: 60d  # younger rows are scored, but not yet learned from
# unlabelled: negative  # only events are ever reported

id: admission_id  # a later row with the same id corrects it, or gives its label
entity: patient_id  # its rows stay on one side of every split
time: null  # models are tested on the latest rows
# Never learned from. Add any column that is not yet known when a row is scored.
drop: []

# The threshold has the best F1, unless one of these is set.
# costs: {false_alarm: 10, miss: 500}
# review_budget: 200/day
# min_recall: 0.8
# approval: true  # a winner waits for `rarecast promote`, or for a person in Airflow
# schedule: "0 2 * * *"  # of retraining under Airflow
# watch: "0 * * * *"  # of taking in, testing and scoring new files

model:
  preset: default  # or best, slim, paper
  augmentation: auto  # or none, or a method such as copula
  rules: []  # that synthetic events keep, such as "systolic > diastolic"
  device: auto  # or cpu, cuda
  seed: 0

decimal: "."  # for a file that does not show its own
missing: []  # your own markers; number columns already know NA, null, ? and the like
columns:
  category: [admission_id, patient_id, sex, ward, diabetes, smoker]
  date: {}
  number: [age, days_in_hospital, medicines, sodium, creatinine, haemoglobin, troponin]
