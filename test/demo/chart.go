package main

import (
	"context"
	"fmt"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func changeBanner(ctx context.Context, s *stage) error {
	const text = "Half price today"
	if _, err := s.change(edit{"cluster/releases.yaml", "text: Free delivery", "text: " + text}); err != nil {
		return err
	}
	commit, err := s.push(ctx, "Announce the sale")
	if err != nil {
		return err
	}
	if _, err := s.awaitStatuses(ctx, commit); err != nil {
		return err
	}
	page := &corev1.ConfigMap{ObjectMeta: inShop("banner")}
	release := &helmv2.HelmRelease{ObjectMeta: metav1.ObjectMeta{Namespace: "flux-system", Name: "banner"}}
	return s.task("The new text is live, in the Helm release's second revision: no other commit made one", func() error {
		if err := s.get(ctx, page); err != nil {
			return err
		}
		if err := s.get(ctx, release); err != nil {
			return err
		}
		if latest := release.Status.History.Latest(); latest == nil || latest.Version != 2 || page.Data["index.html"] != text {
			return fmt.Errorf("the page is %q, and the newest revision %+v", page.Data["index.html"], latest)
		}
		return nil
	})
}
