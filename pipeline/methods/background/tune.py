P = dict(q0=4, q1=.04, q2=.4, q3=.6, q4=3.5, q5=3.5, q6=4, q7=3, q8=1.5, q9=3, q10=.05, q11=1., q12=1.,
  close=1, blur=3, cap=128, gv=1.5, follow=4., widen=4., conf=30, gainmed=5, hide=1, strong=1.3)
P.update(q12=.7, uq=0, gv=2, gf=.3, gs=.3, soft=8, rim=.4, rimw=1, wins=3, cost=1, calm=.2, rest=.3)
