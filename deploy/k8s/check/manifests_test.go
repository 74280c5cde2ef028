// Package check renders the manifests and checks them against the Kubernetes API
// types. It is a module of its own, to keep those out of Whitewater's.
package check

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
	networking "k8s.io/api/networking/v1"
	policy "k8s.io/api/policy/v1"
	rbac "k8s.io/api/rbac/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

func decode(t *testing.T, text string) (runtime.Object, error) {
	scheme := runtime.NewScheme()
	groups := runtime.NewSchemeBuilder(
		apps.AddToScheme, core.AddToScheme, networking.AddToScheme, policy.AddToScheme, rbac.AddToScheme,
	)
	require.NoError(t, groups.AddToScheme(scheme))
	decoder := serializer.NewCodecFactory(scheme, serializer.EnableStrict).UniversalDeserializer()
	object, _, err := decoder.Decode([]byte(text), nil, nil)
	return object, err
}

func render(t *testing.T) (texts []string) {
	resources, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), "..")
	require.NoError(t, err)
	for _, resource := range resources.Resources() {
		texts = append(texts, resource.MustYaml())
	}
	return texts
}

func all[Object runtime.Object](t *testing.T) (objects []Object) {
	for _, text := range render(t) {
		object, err := decode(t, text)
		require.NoError(t, err, text)
		if wanted, ok := object.(Object); ok {
			objects = append(objects, wanted)
		}
	}
	require.NotEmpty(t, objects)
	return objects
}

// pods are the workloads' templates, by the service that they run.
func pods(t *testing.T) map[string]core.PodTemplateSpec {
	templates := map[string]core.PodTemplateSpec{}
	add := func(name string, selector *meta.LabelSelector, pod core.PodTemplateSpec) {
		require.True(t, selects(t, selector, pod), name)
		require.Len(t, pod.Spec.Containers, 1, name)
		require.Equal(t, "whitewater-"+pod.Spec.Containers[0].Args[0], name, "the autoscaler goes by this name")
		templates[pod.Spec.Containers[0].Args[0]] = pod
	}
	for _, s := range all[*apps.StatefulSet](t) {
		add(s.Name, s.Spec.Selector, s.Spec.Template)
	}
	for _, d := range all[*apps.Deployment](t) {
		add(d.Name, d.Spec.Selector, d.Spec.Template)
	}
	return templates
}

func selects(t *testing.T, selector *meta.LabelSelector, pod core.PodTemplateSpec) bool {
	parsed, err := meta.LabelSelectorAsSelector(selector)
	require.NoError(t, err)
	return parsed.Matches(labels.Set(pod.Labels))
}

func TestAMisspeltFieldIsRefused(t *testing.T) {
	texts := render(t)
	at := slices.IndexFunc(texts, func(text string) bool { return strings.Contains(text, "readinessProbe") })
	_, err := decode(t, strings.Replace(texts[at], "readinessProbe", "readyProbe", 1))
	require.ErrorContains(t, err, "unknown field")
}

func TestEveryPodIsProbedBoundedAndUnprivileged(t *testing.T) {
	budgets := all[*policy.PodDisruptionBudget](t)
	for service, pod := range pods(t) {
		c := pod.Spec.Containers[0]
		require.Equal(t, "/readyz /livez", c.ReadinessProbe.HTTPGet.Path+" "+c.LivenessProbe.HTTPGet.Path, service)
		require.False(t, c.Resources.Requests.Cpu().IsZero() || c.Resources.Limits.Memory().IsZero(), service)
		require.True(t, *pod.Spec.SecurityContext.RunAsNonRoot, service)
		require.True(t, *c.SecurityContext.ReadOnlyRootFilesystem, service)
		require.False(t, *pod.Spec.EnableServiceLinks, service)
		require.Equal(t, service == "autoscaler", *pod.Spec.AutomountServiceAccountToken, service)
		if service != "autoscaler" {
			require.True(t, selects(t, pod.Spec.TopologySpreadConstraints[0].LabelSelector, pod), service)
			coversPod := func(b *policy.PodDisruptionBudget) bool { return selects(t, b.Spec.Selector, pod) }
			require.True(t, slices.ContainsFunc(budgets, coversPod), service)
		}
	}
}

func TestEveryVariableIsASettingAndNoSecretIsGiven(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/configuration.md")
	require.NoError(t, err)
	text := strings.Join(render(t), "")
	for _, name := range regexp.MustCompile(`WHITEWATER_\w+`).FindAllString(text, -1) {
		require.True(t, strings.Contains(string(manual), "`"+name+"`"), "%s is not a setting", name)
	}
	require.NotRegexp(t, `development|kind: Secret|OPEN_ROUTES|CLUSTER_SECRET`, text)
}

func TestStatefulPodsFindEachOtherBeforeTheyAreReady(t *testing.T) {
	services := all[*core.Service](t)
	for _, s := range all[*apps.StatefulSet](t) {
		at := slices.IndexFunc(services, func(service *core.Service) bool { return service.Name == s.Spec.ServiceName })
		require.GreaterOrEqual(t, at, 0, s.Name)
		headless := services[at].Spec
		require.Equal(t, "None", headless.ClusterIP, s.Name)
		require.True(t, headless.PublishNotReadyAddresses, s.Name)
		require.True(t, selects(t, &meta.LabelSelector{MatchLabels: headless.Selector}, s.Spec.Template), s.Name)
		require.Equal(t, apps.ParallelPodManagement, s.Spec.PodManagementPolicy,
			"no voter is ready until all three run")
		isControl := s.Name == "whitewater-control"
		require.Equal(t, isControl, s.Spec.Replicas != nil, "an apply must not remove nodes that hold data")
	}
}

func TestNoChangeToAStatefulSetDeletesAVolume(t *testing.T) {
	for _, s := range all[*apps.StatefulSet](t) {
		if kept := s.Spec.PersistentVolumeClaimRetentionPolicy; kept != nil {
			require.Equal(t, apps.RetainPersistentVolumeClaimRetentionPolicyType, kept.WhenScaled, s.Name)
			require.Equal(t, apps.RetainPersistentVolumeClaimRetentionPolicyType, kept.WhenDeleted, s.Name)
		}
		require.Equal(t, "data", s.Spec.VolumeClaimTemplates[0].Name, "the autoscaler goes by this name")
	}
}

func TestTheAutoscalerMayScaleAndDeleteDrainedVolumesAndNothingElse(t *testing.T) {
	var want, got []string
	for _, service := range []string{"storage", "index"} {
		for ordinal := 3; ordinal < 12; ordinal++ {
			want = append(want, fmt.Sprintf("delete persistentvolumeclaims data-whitewater-%s-%d", service, ordinal))
		}
	}
	for service, pod := range pods(t) {
		if service != "control" && service != "autoscaler" {
			resource := "deployments"
			if len(pod.Spec.Containers[0].VolumeMounts) > 0 {
				resource = "statefulsets"
			}
			want = append(want, "get,update "+resource+"/scale whitewater-"+service)
		}
	}
	for _, role := range all[*rbac.Role](t) {
		for _, rule := range role.Rules {
			require.NotEmpty(t, rule.ResourceNames)
			for _, name := range rule.ResourceNames {
				got = append(got, strings.Join(rule.Verbs, ",")+" "+strings.Join(rule.Resources, ",")+" "+name)
			}
		}
	}
	require.ElementsMatch(t, want, got)
	require.Equal(t, "whitewater", all[*rbac.RoleBinding](t)[0].Subjects[0].Namespace)
}

func TestThePoliciesAdmitTheCallsThatServicesMake(t *testing.T) {
	policies := all[*networking.NetworkPolicy](t)
	pods := pods(t)
	admitted := func(from, to string, port int32) bool {
		for _, p := range policies {
			for _, rule := range p.Spec.Ingress {
				toPort := func(p networking.NetworkPolicyPort) bool { return p.Port.IntVal == port }
				fromCaller := func(p networking.NetworkPolicyPeer) bool { return selects(t, p.PodSelector, pods[from]) }
				callerAllowed := rule.From == nil || slices.ContainsFunc(rule.From, fromCaller)
				applies := selects(t, &p.Spec.PodSelector, pods[to])
				if applies && slices.ContainsFunc(rule.Ports, toPort) && callerAllowed {
					return true
				}
			}
		}
		return false
	}
	pods["stranger"] = core.PodTemplateSpec{}
	for from := range pods {
		member := from != "stranger"
		require.True(t, admitted(from, "gateway", 7070), from)
		require.Equal(t, member, admitted(from, "control", 7101), from)
		require.Equal(t, from == "control", admitted(from, "control", 7100), from)
		require.Equal(t, from == "control", admitted(from, "control", 7102), from)
		require.Equal(t, member && from != "autoscaler", admitted(from, "storage", 7090), from)
		require.Equal(t, member && from != "autoscaler", admitted(from, "index", 7091), from)
	}
}

func TestEveryPodMayBeScrapedFromALabelledNamespaceAlone(t *testing.T) {
	policies := all[*networking.NetworkPolicy](t)
	for service, pod := range pods(t) {
		port := pod.Spec.Containers[0].ReadinessProbe.HTTPGet.Port
		require.Equal(t, "true", pod.Annotations["prometheus.io/scrape"], service)
		require.Equal(t, port.String(), pod.Annotations["prometheus.io/port"], service)
		var scrapers []networking.NetworkPolicyPeer
		for _, p := range policies {
			for _, rule := range p.Spec.Ingress {
				toPort := func(p networking.NetworkPolicyPort) bool { return *p.Port == port }
				if selects(t, &p.Spec.PodSelector, pod) && slices.ContainsFunc(rule.Ports, toPort) {
					require.NotEmpty(t, rule.From, p.Name)
					scrapers = append(scrapers, rule.From...)
				}
			}
		}
		labelled := &meta.LabelSelector{MatchLabels: map[string]string{"whitewater-scraper": "true"}}
		require.Equal(t, []networking.NetworkPolicyPeer{{NamespaceSelector: labelled}}, scrapers, service)
	}
}
