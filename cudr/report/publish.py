def publish_analysis(*a):
    return {}
