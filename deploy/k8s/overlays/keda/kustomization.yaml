# The whole system, scaled on lag. KEDA must be installed.
namespace: newsprism
resources: [../../base, ../../servers, ../../monitoring]
components: [../../components/keda]
