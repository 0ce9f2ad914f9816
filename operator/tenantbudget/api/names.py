"""The names and labels that users, and every later release, rely on."""

GROUP = "tenantbudget.io"
VERSION = "v1alpha1"
API_VERSION = f"{GROUP}/{VERSION}"
BUDGET_KIND = "TenantBudget"
VIEW_KIND = "TenantBudgetView"
RBAC_GROUP = "rbac.authorization.k8s.io"

MANAGER = "tenantbudget"
MANAGED_BY_LABEL = "app.kubernetes.io/managed-by"
BUDGET_LABEL = f"{GROUP}/budget"
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"

CHILD_NAME = "tenantbudget"
CHILD_PREFIX = f"{CHILD_NAME}-"

DEFAULT_NAMESPACE = "tenantbudget-system"
DEFAULT_ALLOWED_ROLES = ("edit", "view")
ALWAYS_PROTECTED = "kube-*"

DNS_LABEL = r"^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$"
DNS_SUBDOMAIN = r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$"
LABEL_VALUE = r"^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$"
LABEL_KEY = (
    r"^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$"
)
