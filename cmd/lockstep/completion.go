package main

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var completeFolders = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)

func complete(cmd *cobra.Command, flag string, with cobra.CompletionFunc) {
	if err := cmd.RegisterFlagCompletionFunc(flag, with); err != nil {
		panic(err) // It fails only for a flag that does not exist.
	}
}

// completeClusterFlags offers the contexts and namespaces to a command that has those flags.
func completeClusterFlags(cmd *cobra.Command) {
	if cmd.Flag("context") == nil {
		return
	}
	complete(cmd, "context", func(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
		config, _ := typedCluster(cmd).loader().RawConfig() // Without one, there is nothing to offer.
		return slices.Sorted(maps.Keys(config.Contexts)), cobra.ShellCompDirectiveNoFileComp
	})
	if cmd.Flag("namespace") != nil {
		complete(cmd, "namespace", completeNames(corev1.SchemeGroupVersion.WithKind("Namespace")))
	}
}

func typedCluster(cmd *cobra.Command) *clusterFlags {
	return &clusterFlags{kubeconfig: cmd.Flag("kubeconfig").Value.String(), context: cmd.Flag("context").Value.String()}
}

func completeNames(kind schema.GroupVersionKind) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, _ string) (names []string, _ cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), 3*time.Second)
		defer cancel()
		var list metav1.PartialObjectMetadataList
		list.SetGroupVersionKind(kind)
		if c, err := typedCluster(cmd).client(); err == nil && c.List(ctx, &list, client.InNamespace(cmd.Flag("namespace").Value.String())) == nil {
			for _, item := range list.Items {
				names = append(names, item.Name)
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}
