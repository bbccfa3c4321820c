P = dict(floor=6.4, weber=.057, depth=.4, disc=.45, k=6., cfloor=5.7, kc=4.3, cshade=.07, tfloor=1.5, kt=4.3, tcap=.7, x=0,
 close=1, cap=128, rim=.4, gv=2, gf=.3, gs=.3, soft=.5, ncc=.78, wins=2, follow=4., widen=4., conf=30, strong=1.3, cost=2, clut=2, c0=1, spl=.25, near=3.,
 calm=.2, rest=.3, uk=2.5, calmk=2, hole=2.5, tick=.2, ns=17)
P.update(neg=.35)
P.update(hys=0, he=2, disc=.55, floor=7)
P.update(disc=.65, depth=.35, k=6.5)
