"""What an analyst would write in place of `gfdnb score`: ACCOUNTS PAYMENTS OUT."""

import sys

import pandas as pd
from sklearn.model_selection import cross_val_predict
from xgboost import XGBClassifier

accounts = pd.read_csv(sys.argv[1], index_col="account_id", dtype={"account_id": str})
payments = pd.read_csv(sys.argv[2], dtype={"payer": str, "payee": str})
labels = accounts.pop("is_fraud")

sides = [
    payments.groupby(own)
    .agg(
        n=("amount", "size"),
        sum=("amount", "sum"),
        max=("amount", "max"),
        partners=(other, "nunique"),
    )
    .add_prefix(f"{own} ")
    for own, other in (("payer", "payee"), ("payee", "payer"))
]
totals = pd.concat(sides, axis=1)
of_payees = totals.reindex(payments.payee).groupby(payments.payer.to_numpy()).mean()
x = accounts.select_dtypes("number").join(totals).join(of_payees.add_prefix("payees' "))

known, trees = labels.notna(), XGBClassifier(n_estimators=300)
scores = pd.Series(trees.fit(x[known], labels[known]).predict_proba(x)[:, 1], x.index, name="score")
scores[known] = cross_val_predict(trees, x[known], labels[known], cv=5, method="predict_proba")[
    :, 1
]
scores.sort_values(ascending=False).to_csv(sys.argv[3])
