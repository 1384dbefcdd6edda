"""BSIM4's parameters and their defaults. One without a value here stays None unless a card gives it."""

from typing import Any

from rlx_mc.devices.base import Parameters
from rlx_mc.devices.semiconductors.bsim.sizing import PREFIXES, with_size_terms
from rlx_mc.devices.semiconductors.common import aliases, defaults
from rlx_mc.jit import functions as f

# Those with coefficients of size.
SIZED = defaults(
    # Doping and threshold
    "xj=1.5e-7 ndep nsub=6e16 nsd=1e20 ngate=0 phin=0 gamma1 gamma2 vbx vbm=-3 xt=1.55e-7 vth0 vfb k1 k2 k3=80 k3b=0 "
    "w0=2.5e-6 lpe0=1.74e-7 lpeb=0 dvt0=2.2 dvt1=0.53 dvt2=-0.032 dvt0w=0 dvt1w=5.3e6 dvt2w=-0.032 dvtp0=0 dvtp1=0 "
    "dvtp2=0 dvtp3=0 dvtp4=0 dvtp5=0 eta0=0.08 etab=-0.07 dsub voff=-0.08 minv=0 nfactor=1 cit=0 cdsc=2.4e-4 cdscb=0 "
    "cdscd=0 kvth0we=0 k2we=0 ku0we=0 "
    # Mobility and drain current
    "u0 ua ub=1e-19 uc ud up=0 lp=1e-8 eu ucs vsat=8e4 a0=1 ags=0 a1=0 a2=1 b0=0 b1=0 keta=-0.047 dwg=0 dwb=0 "
    "delta=0.01 pclm=1.3 pdiblc1=0.39 pdiblc2=0.0086 pdiblcb=0 drout=0.56 pscbe1=4.24e8 pscbe2=1e-5 pvag=0 fprout=0 "
    "pdits=0 pditsd=0 lambda=0 vtl xn=3 rdsw=200 rsw=100 rdw=100 prwg=1 prwb=0 wr=1 xrcrg1=12 xrcrg2=1 "
    # Leakage
    "alpha0=0 alpha1=0 beta0=0 agidl=0 bgidl=2.3e9 cgidl=0.5 egidl=0.8 rgidl=1 kgidl=0 fgidl agisl bgisl cgisl egisl "
    "rgisl kgisl fgisl aigc bigc cigc aigsd bigsd cigsd aigs bigs cigs aigd bigd cigd aigbacc=0.0136 bigbacc=0.00171 "
    "cigbacc=0.075 aigbinv=0.0111 bigbinv=9.49e-4 cigbinv=0.006 eigbinv=1.1 nigc=1 nigbacc=1 nigbinv=3 ntox=1 pigcd "
    "poxedge=1 vfbsdoff=0 "
    # Charges
    "cgsl=0 cgdl=0 ckappas=0.6 ckappad cf clc=1e-7 cle=0.6 vfbcv=-1 acde=1 moin=15 noff=1 voffcv=0 minvcv=0 "
    # Temperature
    "kt1=-0.11 kt1l=0 kt2=0.022 ute=-1.5 ucste=-4.775e-3 ua1=1e-9 ub1=-1e-18 uc1 ud1=0 at=3.3e4 prt=0 tvoff=0 "
    "tvfbsdoff=0 tnfactor=0 teta0=0 tvoffcv=0"
)
_UNSIZED = defaults(
    # Materials
    "toxe toxp toxm toxref=3e-9 dtox=0 epsrox=3.9 eot=1.5e-9 vddeot tempeot=300.15 leffeot=1 weffeot=10 ados=1 bdos=1 "
    "phig epsrgate=11.7 easub=4.05 epsrsub=11.7 ni0sub=1.45e10 bg0sub=1.16 tbgasub=7.02e-4 tbgbsub=1108 "
    # Size
    "xl=0 xw=0 lint=0 wint=0 ll=0 lw=0 lwl=0 lln=1 lwn=1 wl=0 ww=0 wwl=0 wln=1 wwn=1 llc lwc lwlc wlc wwc wwlc dlc "
    "dwc dwj dlcig dlcigd dmcg=0 dmci dmdg=0 dmcgt=0 xgw=0 xgl=0 ngcon=1 "
    # Channel and charges
    "voffl=0 voffcvl=0 pditsl=0 lc=5e-9 gidlclamp=-1e-5 xpart=0 cgso cgdo cgbo "
    # Resistances
    "rsh=0 rshg=0.1 rdswmin=0 rswmin=0 rdwmin=0 gbmin=1e-12 rbpb=50 rbpd=50 rbps=50 rbdb=50 rbsb=50 rbps0 rbpsl=0 "
    "rbpsw=0 rbpsnf=0 rbpd0 rbpdl=0 rbpdw=0 rbpdnf=0 rbpbx0=100 rbpbxl=0 rbpbxw=0 rbpbxnf=0 rbpby0=100 rbpbyl=0 "
    "rbpbyw=0 rbpbynf=0 rbsbx0 rbsby0 rbdbx0 rbdby0 rbsdbxl=0 rbsdbxw=0 rbsdbxnf=0 rbsdbyl=0 rbsdbyw=0 rbsdbynf=0 "
    # Junctions
    "jss=1e-4 jsws=0 jswgs=0 njs=1 xtis=3 ijthsfwd=0.1 ijthsrev=0.1 xjbvs=1 bvs=10 cjs=5e-4 mjs=0.5 pbs=1 cjsws=5e-10 "
    "mjsws=0.33 pbsws=1 cjswgs mjswgs pbswgs tcj=0 tcjsw=0 tcjswg=0 tpb=0 tpbsw=0 tpbswg=0 jtss=0 jtssws=0 jtsswgs=0 "
    "jtweff=0 njts=20 njtssw=20 njtsswg=20 xtss=0.02 xtssws=0.02 xtsswgs=0.02 tnjts=0 tnjtssw=0 tnjtsswg=0 vtss=10 "
    "vtssws=10 vtsswgs=10 "
    # Stress and well proximity
    "saref=1e-6 sbref=1e-6 wlod=0 ku0=0 kvsat=0 kvth0=0 tku0=0 llodku0=0 wlodku0=0 llodvth=0 wlodvth=0 lku0=0 wku0=0 "
    "pku0=0 lkvth0=0 wkvth0=0 pkvth0=0 stk2=0 lodk2=1 steta0=0 lodeta0=1 web=0 wec=0 scref=1e-6 "
    # Noise. The last two serve tnoimod=2 alone.
    "noia noib noic=8.75e9 em=4.1e7 af=1 ef=1 kf=0 lintnoi=0 ntnoi=1 tnoia=1.5 tnoib=3.5 rnoia=0.577 rnoib=0.5164 "
    "idovvds=1e-9 tnoic=0 rnoic=0.395"
)
_GISL = {f"{prefix}{letter}gisl": f"{prefix}{letter}gidl" for prefix in ("", *PREFIXES) for letter in "abcerkf"}
# Each of these defaults to the other, which is settled by then.
_FOLLOWERS = _GISL | aliases(
    "dsub=drout ckappad=ckappas llc=ll lwc=lw lwlc=lwl wlc=wl wwc=ww wwlc=wwl dwc=wint dwj=dwc dlcig=lint "
    "dlcigd=dlcig dmci=dmcg cjswgs=cjsws mjswgs=mjsws pbswgs=pbsws jsd=jss jswd=jsws jswgd=jswgs njd=njs xtid=xtis "
    "ijthdfwd=ijthsfwd ijthdrev=ijthsrev xjbvd=xjbvs bvd=bvs cjd=cjs mjd=mjs pbd=pbs cjswd=cjsws mjswd=mjsws "
    "pbswd=pbsws cjswgd=cjswgs mjswgd=mjswgs pbswgd=pbswgs jtsd=jtss jtsswd=jtssws jtsswgd=jtsswgs njtsd=njts "
    "njtsswd=njtssw njtsswgd=njtsswg xtsd=xtss xtsswd=xtssws xtsswgd=xtsswgs tnjtsd=tnjts tnjtsswd=tnjtssw "
    "tnjtsswgd=tnjtsswg vtsd=vtss vtsswd=vtssws vtsswgd=vtsswgs"
)
_BY_POLARITY = {
    "n": defaults(
        "u0=0.067 eu=1.67 ucs=1.67 vddeot=1.5 aigc=0.0136 bigc=0.00171 cigc=0.075 noia=6.25e41 noib=3.125e26"
    ),
    "p": defaults("u0=0.025 eu=1 ucs=1 vddeot=-1.5 aigc=0.0098 bigc=7.59e-4 cigc=0.03 noia=6.188e40 noib=1.5e25"),
}
_DENSITIES = {"ndep": 1e20, "nsd": 1e23, "ngate": 1e23}  # above which each is taken to be in m⁻³

MODEL = (
    with_size_terms(SIZED)
    | _UNSIZED
    | dict.fromkeys(_FOLLOWERS)
    | {f"{prefix}{letter}igsd": None for prefix in PREFIXES for letter in "abc"}
)
ALIASES = {f"{prefix}vtho": f"{prefix}vth0" for prefix in ("", *PREFIXES)} | aliases("tref=tnom")

# The values that each selector may have, with its default first.
MODES = {
    "binunit": (1, 0, 2),
    "paramchk": (1, 0),
    "mobmod": (0, 1, 2, 3, 4, 5, 6),
    "capmod": (2, 0, 1),
    "cvchargemod": (0, 1),
    "diomod": (1, 0, 2),
    "rdsmod": (0, 1),
    "rgatemod": (0, 1, 2, 3),
    "rbodymod": (0, 1, 2),
    "permod": (1, 0),
    "geomod": tuple(range(11)),
    "rgeomod": (0, 1),
    "igcmod": (0, 1, 2),
    "igbmod": (0, 1),
    "gidlmod": (0, 1),
    "tempmod": (0, 1, 2, 3),
    "wpemod": (0, 1),
    "mtrlmod": (0, 1),
    "mtrlcompatmod": (0, 1),
    "fnoimod": (1, 0),
    "tnoimod": (0, 1),
    "trnqsmod": (0,),
    "acnqsmod": (0,),
}

INSTANCE = defaults("l w nf=1 ad as pd ps nrd nrs sa=0 sb=0 sd=0 sca scb scc sc=0 min=0 delvto=0 mulu0=1")
# A card's own value of these replaces the model's.
OVERRIDES = ("rbpb", "rbpd", "rbps", "rbdb", "rbsb", "xgw", "ngcon")
INSTANCE_MODES = ("rgatemod", "rbodymod", "geomod", "rgeomod", "trnqsmod", "acnqsmod")
INSTANCE_KEYS = (*INSTANCE, *OVERRIDES, *INSTANCE_MODES, "delvt0", "wnflag")

# The parameters that each version added. Their coefficients of size came with them.
ADDED_IN = {
    "4.6": "ados bdos agisl bgisl cgisl egisl aigs bigs cigs aigd bigd cigd dlcigd mtrlmod eot vddeot tempeot leffeot "
    "weffeot phig epsrgate easub epsrsub ni0sub bg0sub tbgasub tbgbsub cvchargemod minvcv voffcvl jtweff njtsd "
    "njtsswd njtsswgd tnjtsd tnjtsswd tnjtsswgd ucs ucste",
    "4.7": "dvtp2 dvtp3 dvtp4 dvtp5 gidlmod rgidl kgidl fgidl rgisl kgisl fgisl mtrlcompatmod teta0 tnfactor "
    "rnoic tnoic",
    "4.8": "gidlclamp idovvds tvoffcv",
}


def with_defaults(p: Parameters) -> dict[str, Any]:
    """`p` with the defaults that follow from other parameters, the polarity, the modes or the version."""
    q = dict(p)
    is_relative = p["mobmod"] == "1" or (p["mobmod"] == "5" and p["version"] > "4.8")
    is_universal = p["mobmod"] == "2" or (p["mobmod"] == "6" and p["version"] > "4.8")
    usual = _BY_POLARITY[p["polarity"]]
    for name, value in {
        **usual,
        **{f"{letter}ig{end}": usual[f"{letter}igc"] for letter in "abc" for end in "sd"},
        "ua": 1e-15 if is_universal else 1e-9,
        "uc": -0.0465 if is_relative else -0.0465e-9,
        "uc1": -0.056 if is_relative else -0.056e-9,
        "ud": 1e14 if p["version"] == "4.5" else 0.0,
        "fgidl": 1.0 if p["version"] >= "4.8" else 0.0,
    }.items():
        if q[name] is None:
            q[name] = value
    for name, leader in _FOLLOWERS.items():
        if q[name] is None:
            q[name] = q[leader]
    for prefix in ("", *PREFIXES):
        for letter in "abc":
            if (both := q[f"{prefix}{letter}igsd"]) is not None:
                q[f"{prefix}{letter}igs"] = q[f"{prefix}{letter}igd"] = both
            q[f"{prefix}{letter}igsd"] = 0.0
        for name, limit in _DENSITIES.items():
            if (density := q[prefix + name]) is not None:
                q[prefix + name] = f.where(density > limit, density * 1e-6, density)
    return q
