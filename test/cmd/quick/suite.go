package main

// suite names one test for each feature, by its folder in test/integration.
//
// They run beside each other on one cluster. So none may need Java, a second
// cluster or a timeout to pass, look at all namespaces, or disturb the API server.
var suite = map[string][]string{
	"source": {
		"TestStatusAndEventsAreFluxs",
		"TestPrivateRepository",
		"TestOnlyWhatIsSignedReachesTheCluster",
		"TestRestartWithTheForgeDown",
		"TestChartsComeFromAnIndex",
		"TestAnOCIRepositoryFeedsAKustomizationThroughOutagesAndRestarts",
	},
	"kustomization": {
		"TestAppliesAsFluxDoes",
		"TestSpecShapesTheRender",
		"TestAnOCIArtifactIsCheckedAppliedIncrementallyAndReportedOnItsCommit",
		"TestWatchedKeysAndVariablesTakeEffectAndWhatIsDecryptedStaysSecret",
		"TestForceRecreatesOnlyForAnImmutableFieldAndAValidReplacement",
		"TestCommitCostsWhatItChanged",
		"TestDriftIsRepairedAtOnce",
		"TestNewCommitEndsTheOldWait",
		"TestChainOfFiveSettlesAtOnceAndInOrder",
		"TestPruneDeletesOnlyWhatIsOurs",
		"TestAnEmptiedFolderIsHeldUntilApproved",
		"TestAnObjectIsHeldIfItsFileIsNoLongerRead",
		"TestASecretValueTakesNoWayOut",
		"TestAVolumeSurvivesAMoveToAChildAndItsRename",
		"TestADependantIsGoneBeforeItsDependencyIsTouched",
		"TestTenantActsWithItsOwnRights",
		"TestEachCommitGetsItsVerdict",
		"TestRestartChangesNoVerdict",
		"TestAlertsCarryChangesAndFailuresThroughAnOutageAndACrash",
		"TestAWebhookFetchesWhatItsReceiverAndFiltersName",
		"TestShardsHaveTheirOwnLeasesAndObjectsAndOneReport",
		"TestAnObserverWritesNothingAndSaysWhereItWouldDiffer",
	},
	"helm": {
		"TestACommitMakesOneUpgradeOfARealHelmRelease",
		"TestAnUpgradeThatDropsAClaimIsHeld",
	},
	"report": {
		"TestNestedAppsCountAndABrokenSiblingDoesNotTaintTheirParent",
		"TestTheCommitsOfOnePushAreJudgedOneByOne",
		"TestAppsThatHangInAWriteHoldUpNoOtherCommit",
		"TestTheAppsOfAGeneratorKeepTheirCommit",
		"TestTheBrakeAndTheViewOfOneAppWorkForBothKinds",
		"TestAGateHoldsCommitsBackAndKeepsTheOneThatItHasAdmitted",
		"TestARollbackNeedsNoGateAndDeletesNoData",
		"TestEveryForgeGetsPendingAndThenTheVerdict",
	},
	"preview": {
		"TestAPlanShowsThePullRequestsOwnEffectAndWritesNothing",
		"TestAnEnvironmentFollowsItsPullRequestAndGoesWithIt",
	},
	"plan": {"TestDiffAndBuildRenderChartsWithTheUsersCredentialsAndFromTheCache"},
	"command": {
		"TestExportNeedsNoCluster",
		"TestFromConnectToAFailureAndItsCause",
		"TestPlanMergesTheWorkTreeIntoWhatIsLive",
	},
	"examples": {
		"TestTheClusterAcceptsEveryManifestOfTheManual",
		"TestEveryLinkOfTheManualLeadsSomewhere",
		"TestTheManualExplainsEveryReason",
	},
	"instaclustr": {
		"TestAPeeringFromCreationToDeletion",
		"TestAMirrorFromCreationToDeletion",
		"TestARenameInGitKeepsTheResource",
	},
	"akka":      {"TestStatusFollowsTheNodesAndAnUnchangedPollIsFree"},
	"hazelcast": {"TestChildrenComeAreRepairedAndGo"},
}
