# Simulated data for the demo: no value comes from a real plant, bank or patient.
format: 1

label: failed  # a row whose label is empty gets scored
positive: "1"  # the event
negative: ["0"]
# delivery: snapshot  # each file is the whole table
# label_delay: 60d  # younger rows are scored, but not yet learned from
# unlabelled: negative  # only events are ever reported

id: lot_id  # a later row with the same id corrects it, or gives its label
entity: null  # its rows stay on one side of every split
time: started_at  # models are tested on the latest rows
calendar: [hour, weekday]  # parts of the time to learn from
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
  category: [lot_id, tool]
  date: {started_at: year-first}
  number: [
    s1, s2, s3, s4, s5, s6, s7, s8, s9, s10, s11, s12, s13, s14, s15, s16, s17, s18, s19, s20,
    s21, s22, s23, s24, s25, s26, s27, s28, s29, s30, s31, s32, s33, s34, s35, s36, s37, s38,
    s39, s40, s41, s42, s43, s44, s45, s46, s47, s48, s49, s50, s51, s52, s53, s54, s55, s56,
    s57, s58, s59, s60, s61, s62, s63, s64, s65, s66, s67, s68, s69, s70, s71, s72, s73, s74,
    s75, s76, s77, s78, s79, s80, s81, s82, s83, s84, s85, s86, s87, s88, s89, s90, s91, s92,
    s93, s94, s95, s96, s97, s98, s99, s100, s101, s102, s103, s104, s105, s106, s107, s108,
    s109, s110, s111, s112, s113, s114, s115, s116, s117, s118, s119, s120, s121, s122, s123,
    s124, s125, s126, s127, s128, s129, s130, s131, s132, s133, s134, s135, s136, s137, s138,
    s139, s140, s141, s142, s143, s144, s145, s146, s147, s148, s149, s150, s151, s152, s153,
    s154, s155, s156, s157, s158, s159, s160, s161, s162, s163, s164, s165, s166, s167, s168,
    s169, s170, s171, s172, s173, s174, s175, s176, s177, s178, s179, s180, s181, s182, s183,
    s184, s185, s186, s187, s188, s189, s190, s191, s192, s193, s194, s195, s196, s197, s198,
    s199, s200, s201, s202, s203, s204, s205, s206, s207, s208, s209, s210, s211, s212, s213,
    s214, s215, s216, s217, s218, s219, s220, s221, s222, s223, s224, s225, s226, s227, s228,
    s229, s230, s231, s232, s233, s234, s235, s236, s237, s238, s239, s240]
