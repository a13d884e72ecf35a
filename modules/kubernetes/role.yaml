# The account of kubernetes-controller, with the least rights that it needs. Apply this to the namespace of the topologies.
apiVersion: v1
kind: ServiceAccount
metadata: {name: mothership}
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: mothership}
rules:
  - {apiGroups: [""], resources: [persistentvolumeclaims, secrets, services], verbs: [list, create, patch, delete]}
  - {apiGroups: [apps], resources: [deployments], verbs: [list, create, patch, delete]}
  - {apiGroups: [batch], resources: [jobs, cronjobs], verbs: [list, create, patch, delete]}
  - {apiGroups: [networking.k8s.io], resources: [ingresses, networkpolicies], verbs: [list, create, patch, delete]}
  - {apiGroups: [""], resources: [pods], verbs: [list]}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  - {apiGroups: [""], resources: [pods/exec, pods/attach], verbs: [get, create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: mothership}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: mothership}
subjects: [{kind: ServiceAccount, name: mothership}]
---
# Kubernetes puts the account's token here.
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata: {name: mothership-token, annotations: {kubernetes.io/service-account.name: mothership}}
