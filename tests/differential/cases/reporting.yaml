SiteToSiteBulletinReportingTask:
  untested: the cases pass FlowFiles through processors, and a reporting task takes none
SiteToSiteProvenanceReportingTask:
  untested: the cases pass FlowFiles through processors, and a reporting task takes none
SiteToSiteStatusReportingTask:
  untested: the cases pass FlowFiles through processors, and a reporting task takes none
